package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func loadSource(t *testing.T, source string) (*Config, error) {
	path := filepath.Join(t.TempDir(), "millrace.yaml")
	text := "backends: {erp: {url: 'http://127.0.0.1'}}\nflows: {f: {steps: [{name: s, backend: erp}]}}\nsources: {s: {flow: f, " + source + "}}"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load([]string{path}, func(string) (string, bool) { return "", false })
}

func TestMistakesInTablesTopicsAndSchedules(t *testing.T) {
	const (
		table = "kind: table, url: 'postgres:///shop', table: outbox"
		kafka = "kind: kafka, topic: orders, url: "
		nats  = "kind: nats, url: 'nats://localhost', subject: "
	)
	for source, want := range map[string]string{
		table:                                  "layout: debezium, which deletes",
		table + ", layout: debezium, flag: f":  "whose rows are deleted",
		table + ", flag: f, content_type: a/b": "not a type that the hub reads",
		`kind: watermill, url: 'postgres:///shop', topic: 'a"b'`: "not a topic of watermill-sql",
		kafka + "'localhost:9092'":                               "kafka:// or kafka+tls://",
		kafka + "'kafka://localhost:9092/orders'":                "not a list of hosts",
		kafka + "'kafka://ana:hunter2@localhost'":                "under user and password",
		kafka + "'kafka://localhost', tls: {}":                   "use kafka+tls://",
		kafka + "'kafka://localhost', user: ana":                 "password: is missing",
		nats + "'orders.>.new'":                                  "not a subject",
		nats + "a, credentials: hunter2.creds":                   "not its path",
		nats + "a, user: ana, password: hunter2, token: hunter2": "second way to sign in",
		"kind: schedule, cron: '0 0 30 2 *'":                     "never comes",
		"kind: schedule, cron: '@daily', time_zone: Local":       "IANA name",
	} {
		if _, err := loadSource(t, source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v, want %q and no secret", source, err, want)
		}
	}
}

func TestBrokersAreListedAsPeopleWriteThem(t *testing.T) {
	c, err := loadSource(t, "kind: nats, subject: a, url: 'tls://one, tls://two:4333,[::1]/'")
	if err != nil {
		t.Fatal(err)
	}
	if n := c.Sources["s"].Settings.(*NATSSource); n.TLS == nil || !slices.Equal(n.Hosts, []string{"one:4222", "two:4333", "[::1]:4222"}) {
		t.Errorf("the hosts are %q, and TLS is %v", n.Hosts, n.TLS)
	}
}
