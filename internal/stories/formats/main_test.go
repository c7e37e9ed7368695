// Package formats tests CSV, CloudEvents, signed webhooks, XML templates and chosen backends.
package formats

import (
	"net/http"
	"slices"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestMain(m *testing.M) { hubtest.Main(m) }

const contentType = "Content-Type"

// start gives every flow the backend erp. Further sections may follow the flows.
func start(t *testing.T, flows string) (*hubtest.Hub, *hubtest.Backend) {
	t.Helper()
	t.Parallel()
	erp := hubtest.NewBackend(t, nil)
	return hubtest.Start(t, "backends: {erp: {url: "+erp.URL+"}}\nflows:\n"+flows), erp
}

// run runs a command in the hub's folder, which must end with the code given, and returns all that it printed.
func run(t *testing.T, hub *hubtest.Hub, code int, args ...string) string {
	t.Helper()
	command := hubtest.Command(t, args...)
	command.Dir = hub.Folder
	outcome := hubtest.Run(t, command)
	if outcome.ExitCode != code {
		t.Errorf("%v exits %d, want %d: %s", args, outcome.ExitCode, code, outcome.Stderr)
	}
	return outcome.Stdout + outcome.Stderr
}

func wantStatuses(t *testing.T, response hubtest.Response, want ...wire.Status) []wire.Receipt {
	t.Helper()
	got := hubtest.Decode[wire.Sent](t, response, http.StatusAccepted).Messages
	if !slices.EqualFunc(got, want, func(r wire.Receipt, s wire.Status) bool { return r.Status == s }) {
		t.Fatalf("the answer is %v, want %v", got, want)
	}
	return got
}

func wantProblem(t *testing.T, response hubtest.Response, status int, mentions ...string) {
	t.Helper()
	hubtest.WantText(t, hubtest.Decode[wire.Problem](t, response, status).Detail, mentions...)
}

// wantBodies compares what a backend got, in any order.
func wantBodies(t *testing.T, backend *hubtest.Backend, want ...string) {
	t.Helper()
	var got []string
	for _, call := range backend.AwaitCalls(len(want)) {
		got = append(got, call.Body)
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the backend got %q, want %q", got, want)
	}
}
