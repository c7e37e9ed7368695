// Package observability tests traces, metrics and logs.
package observability

import (
	"fmt"
	"testing"

	"millrace/internal/hubtest"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

// notes is a configuration with one flow of one step.
func notes(erp *hubtest.Backend) string {
	return fmt.Sprintf(`
backends: {erp: {url: %s}}
flows:
  notes:
    id: .id
    steps: [{name: file, backend: erp, path: '/notes/\(.text)', compensate: {path: /withdraw}}]
`, erp.URL)
}

func start(t *testing.T, config string, env ...string) *hubtest.Hub {
	t.Helper()
	hub := hubtest.New(t, config)
	hub.Env = env
	hub.Start()
	return hub
}

func numbered(count int) (lines []string) {
	for id := range count {
		lines = append(lines, fmt.Sprintf(`{"id": %d, "text": "a"}`, id))
	}
	return lines
}
