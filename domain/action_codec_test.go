package domain_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"millrace/domain"
)

func passOn[A any](t *testing.T, actions ...A) {
	t.Helper()
	for _, action := range actions {
		var got domain.Portable[A]
		text, err := json.Marshal(domain.Portable[A]{Action: action})
		if err == nil {
			err = json.Unmarshal(text, &got)
		}
		if err != nil || !reflect.DeepEqual(got.Action, action) {
			t.Errorf("%#v arrives as %#v; error %v", action, got.Action, err)
		}
	}
}

func TestEveryActionReachesAnotherNodeAsItWas(t *testing.T) {
	passOn[domain.MessageAction](t,
		domain.Retry{Entry: 7}, domain.Retry{Document: []byte("\xff<a/>"), ContentType: "text/xml"}, domain.Discard{Entry: 7},
		domain.Resolve{Happened: new(false)}, domain.Resolve{Reply: []byte("1.10")}, domain.Cancel{}, domain.Erase{Copies: []domain.Position{3}})
	passOn[domain.GroupAction](t, domain.Skip{}, domain.Pause{}, domain.Resume{}, domain.Reset{Next: "9007199254740993"})
}
