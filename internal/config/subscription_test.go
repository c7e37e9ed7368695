package config

import (
	"errors"
	"strings"
	"testing"
)

const subscribing = "backends:\n  erp: {url: 'http://erp'}\nsubscriptions:\n  audit:\n    backend: erp\n    " // 5 lines

func TestSubscriptionMistakes(t *testing.T) {
	for setting, want := range map[string]string{
		"typs: [message.*]":         `did you mean "types"`,
		"types: [message.complete]": `did you mean "message.completed"`,
		"types: [message]":          `did you mean "message.*"`,
		"types: []":                 "remove the key",
		"types: message.*":          "must be a list",
		"flows: [orders]":           "no flow named",
		"from: end":                 "start, now",
		"batch: 1001":               "from 1 to 1000",
		"bodies: yes":               "true",
		"path: http://other/events": "backend's url",
		`path: /\(.type)`:           "fixed path",
		"path: /a/../b":             "segment",
		"path: /100%":               "%25",
		"path: /${PASSWORD}":        "holds a secret",
	} {
		_, err := load(t, subscribing+setting+"\n")
		mistakes, _ := errors.AsType[Mistakes](err)
		if len(mistakes) != 1 || mistakes[0].Line != 6 || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), password) {
			t.Errorf("%s: want one mistake, on line 6, with %q; got:\n%v", setting, want, err)
		}
	}
	if _, err := load(t, strings.Replace(subscribing, "backend: erp", "backend: epr", 1)); err == nil || !strings.Contains(err.Error(), `did you mean "erp"`) {
		t.Errorf("an unknown backend gives %v", err)
	}
}

func TestSubscriptionIsShownWithItsDefaults(t *testing.T) {
	c, err := load(t, subscribing+"types: [message.*]\n")
	if err != nil {
		t.Fatal(err)
	}
	const want = `"subscriptions":{"audit":{"backend":"erp","batch":1,"bodies":false,"from":"start","types":["message.*"]}}`
	if public := string(c.Public()); !strings.Contains(public, want) {
		t.Errorf("%s\nlacks %s", public, want)
	}
}
