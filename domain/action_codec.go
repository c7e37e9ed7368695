package domain

import (
	"encoding/json"
	"fmt"
	"reflect"
)

// Portable holds an action on a message or a group, so that it can be passed to the node that runs it.
type Portable[A any] struct{ Action A }

var portableActions = map[string]reflect.Type{}

func init() {
	for _, action := range []any{Retry{}, Discard{}, Resolve{}, Cancel{}, Erase{}, Skip{}, Pause{}, Resume{}, Reset{}} {
		portableActions[reflect.TypeOf(action).Name()] = reflect.TypeOf(action)
	}
}

// MarshalJSON writes the action under its name.
func (p Portable[A]) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]A{reflect.TypeOf(p.Action).Name(): p.Action})
}

// UnmarshalJSON fails for an action that only a newer build knows.
func (p *Portable[A]) UnmarshalJSON(text []byte) error {
	var named map[string]json.RawMessage
	if err := json.Unmarshal(text, &named); err != nil {
		return err
	}
	for name, fields := range named {
		kind, known := portableActions[name]
		if !known {
			return fmt.Errorf("the action %s needs a newer Millrace on the node that runs this group", name)
		}
		action := reflect.New(kind)
		if err := json.Unmarshal(fields, action.Interface()); err != nil {
			return err
		}
		p.Action = action.Elem().Interface().(A)
	}
	return nil
}
