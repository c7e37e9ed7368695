package taxengine

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A field reads one JSON value. Requests are read field by field because
// encoding/json reports neither the path of an unknown key nor an item's index.
type field func(path string, value json.RawMessage) error

type fields map[string]field

// read takes a valid JSON object. A null counts as left out.
func (known fields) read(path string, object json.RawMessage) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return refuse(cmp.Or(path, "body"), "must be a JSON object")
	}
	seen := map[string]bool{}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		key, _ := token.(string)
		at := strings.TrimPrefix(path+"."+key, ".")
		read, ok := known[key]
		switch {
		case !ok:
			return refuse(at, "is not modelled; the fields here are %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		case seen[key]:
			return refuse(at, "is given twice")
		case string(value) != "null":
			if err := read(at, value); err != nil {
				return err
			}
		}
		seen[key] = true
	}
	return nil
}

// scalar reads a JSON string or number by its text, so no digit is lost.
func scalar(target encoding.TextUnmarshaler) field {
	return func(path string, value json.RawMessage) error {
		text, err := scalarText(value)
		if err == nil {
			err = target.UnmarshalText([]byte(text))
		}
		if err != nil {
			return refuse(path, "%v", err)
		}
		return nil
	}
}

func scalarText(value json.RawMessage) (text string, err error) {
	switch value[0] {
	case '"':
		err = json.Unmarshal(value, &text)
		return text, err
	case '{', '[', 't', 'f':
		return "", errors.New("must be a string or a number")
	default:
		return string(value), nil
	}
}

// optional reads a scalar whose absence means something other than zero.
func optional[T any, P interface {
	*T
	encoding.TextUnmarshaler
}](target *P) field {
	return func(path string, value json.RawMessage) error {
		*target = new(T)
		return scalar(*target)(path, value)
	}
}

func boolean(target *bool) field {
	return func(path string, value json.RawMessage) error {
		if json.Unmarshal(value, target) != nil {
			return refuse(path, "must be true or false")
		}
		return nil
	}
}
