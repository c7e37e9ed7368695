package config

import (
	"strings"
	"testing"
)

func TestMistakesInMailNotifyAndRTIL(t *testing.T) {
	mail := func(settings string) string {
		return "backends: {m: {kind: mail, from: a@b.example, " + settings + "}}\n"
	}
	const (
		both = "backends: {m: {kind: mail, from: a@b.example, url: 'smtp://m'}, h: {url: 'http://h'}}\n"
		step = "steps: [{name: load, backend: h}]}}\n"
	)
	for text, want := range map[string]string{
		mail("url: 'http://m'"):                                                                                    "smtp://",
		mail("url: 'smtp://m?tls=1'"):                                                                              "path or query",
		mail("url: 'smtp://u:p@m', starttls: false"):                                                               "clear text",
		mail("url: 'smtp://m', basic: {username: u, password: p}, starttls: false"):                                "clear text",
		mail("url: 'smtps://m', starttls: true"):                                                                   "encrypted from the start",
		"backends: {m: {kind: mail, url: 'smtp://m'}}":                                                             "from: hub@example.com",
		both + "flows: {f: {steps: [{name: s, backend: m, to: [nobody], subject: .s}]}}":                           "not one mail address",
		both + "notify: {ops: {backend: m}}":                                                                       "to: [ops@example.com]",
		both + "notify: {ops: {backend: m, to: a@b.example}}":                                                      "must be a list",
		both + "notify: {ops: {backend: m, to: ['a@b.example; c@d.example']}}":                                     "not one mail address",
		both + "notify: {ops: {backend: h, to: [a@b.example]}}":                                                    "webhook",
		both + "notify: {ops: {backend: mm}}":                                                                      `no backend named "mm"`,
		both + "flows: {f: {" + step + "rtil: {T: {flow: f}}":                                                      "on_failure: return",
		both + "flows: {f: {on_failure: return, deadline: 3m, " + step + "rtil: {T: {flow: f}}":                    "not under the 180s",
		both + "flows: {f: {on_failure: return, deadline: 179s, " + step + "rtil: {T: {flow: f, load_step: laod}}": `did you mean "load"`,
		both + "flows: {f: {on_failure: return, deadline: 179s, " + step + "rtil: {T: {flow: f, load_step: load}}": "no ok_if",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want %q", text, err, want)
		}
	}
}

func TestSTARTTLSIsTheDefaultOffLoopback(t *testing.T) {
	for url, want := range map[string]bool{
		"smtp://mail.example": true, "smtp://localhost.example": true, "smtps://mail.example": false, "smtp://localhost": false, "smtp://[::1]:2525": false,
	} {
		config, err := load(t, "backends: {m: {kind: mail, from: a@b.example, url: '"+url+"'}}")
		if err != nil || config.Backends["m"].Settings.(*Mail).StartTLS != want {
			t.Errorf("%s: want %v: %v", url, want, err)
		}
	}
}
