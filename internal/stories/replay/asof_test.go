package replay

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestAsOfShowsWhatTheListsShowedThen(t *testing.T) {
	t.Parallel()
	hub, _ := variedHub(t)
	var views []view
	work(hub, func() { views = append(views, look(t, hub)) })
	hub.Act("/v1/backends/away/resume", "")
	hub.AwaitCompleted("patient", 2)
	hub.Kill()
	hub.Start()
	db := connect(t, hub)
	for _, then := range views {
		expectAsOf(t, hub, then.position, then)
		var at time.Time
		if err := db.QueryRow(t.Context(), `SELECT time FROM millrace.events WHERE position = $1`, then.position).Scan(&at); err != nil {
			t.Fatal(err)
		}
		expectAsOf(t, hub, at.In(time.FixedZone("", 3600)).Format(time.RFC3339Nano), then)
	}

	last := fmt.Sprint(views[len(views)-1].position)
	for command, want := range map[string]string{"backends": "suspended", "groups": "paused", "inbox": "expired", "inbox causes": "expired"} {
		outcome := hubtest.Run(t, hubtest.Command(t, append(strings.Fields(command), "--hub", hub.URL(), "--as-of", last)...))
		before := hubtest.Run(t, hubtest.Command(t, append(strings.Fields(command), "--hub", hub.URL(), "--as-of", "3")...))
		if !strings.Contains(outcome.Stdout, want) || before.ExitCode != 0 || strings.Contains(before.Stdout, want) {
			t.Errorf("`%s --as-of` printed %+v, and earlier %+v", command, outcome, before)
		}
	}
}

func TestAsOfOutsideTheLog(t *testing.T) {
	t.Parallel()
	hub, _ := variedHub(t)
	for _, moment := range []string{"0", "2001-01-01T00:00:00Z"} {
		if got := hubtest.List[wire.Backend](hub, "/v1/backends?as_of="+moment); len(got) != 0 {
			t.Errorf("as of %s there are backends: %v", moment, got)
		}
	}
	expectAsOf(t, hub, "2999-01-01T00:00:00Z", look(t, hub))
	for moment, status := range map[string]int{"": 400, "-1": 400, "yesterday": 400, "2027-01-31T12:00:00": 400, "1000000": 422} {
		if problem := hubtest.Decode[wire.Problem](t, hub.Do(http.MethodGet, "/v1/groups?as_of="+moment, ""), status); !strings.Contains(problem.Detail, "as_of") {
			t.Errorf("as_of=%s is refused with %q", moment, problem.Detail)
		}
	}
}
