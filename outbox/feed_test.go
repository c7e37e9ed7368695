package outbox

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"millrace/domain"
	"millrace/internal/pgtest"
)

func TestTheFeedGivesEveryEventOnceAcrossPagesAndOutages(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	proxy, log := pgtest.Proxy(t, url), openLog(t, url)
	written := []domain.Event{{Flow: "orders", Group: "São/José", Actor: "ops", Data: &domain.GroupPaused{Reasoned: domain.Reasoned{Reason: `<"\>`}}}}
	for i := range pageEvents + 10 {
		written = append(written, domain.Event{Flow: "orders", ID: strconv.Itoa(i), Data: new(domain.MessageAccepted)})
	}
	must(log.Append(t.Context(), Fence{}, written[:pageEvents+5]...))(t)
	behindProxy := openLog(t, proxy.URL())
	lost := proxy.LoseReply([]byte("record_send"))
	whole, tail := follow(t, behindProxy, 0), follow(t, log, pageEvents)
	<-lost
	proxy.Cut()
	must(log.Append(t.Context(), Fence{}, written[pageEvents+5:]...))(t)
	proxy.Restore()
	last := domain.Position(len(written))
	if err := whole.Await(t.Context(), last); err != nil {
		t.Fatal(err)
	}
	tail.wantRun(t, pageEvents+1, last)
	for i, event := range whole.wantRun(t, 1, last) {
		if !reflect.DeepEqual(event, written[i]) {
			t.Fatalf("wrote %+v, and read %+v", written[i], event)
		}
	}
}

func TestAppendsCrossPartitions(t *testing.T) {
	t.Parallel()
	const partition = 4_000_000
	log := openLog(t, pgtest.Database(t))
	// The first boundary has a partition from the start; the second needs one to be added.
	for _, boundary := range []domain.Position{partition, 2 * partition} {
		execute(t, log, fmt.Sprintf(`INSERT INTO millrace.heads VALUES (%d, %[1]d, now(), gen_random_uuid())`, boundary-2))
		if boundary > partition {
			if err := log.Maintain(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		t.Run(fmt.Sprint(boundary), func(t *testing.T) {
			id := fmt.Sprint(boundary)
			must(log.Append(t.Context(), Fence{}, arrival(id, "a\x00\xff"), arrival(id, "a\x00\xff"), arrival("", "b")))(t)
			follow(t, log, boundary-2).wantRun(t, boundary-1, boundary+1)
			history := must(log.History(t.Context(), domain.Number(boundary-1)))(t)
			bodies := must(log.Bodies(t.Context(), []domain.Position{boundary - 1, boundary + 1}))(t)
			if len(history) != 2 || !slices.Equal(bodies[boundary-1], []byte("a\x00\xff")) || string(bodies[boundary+1]) != "b" {
				t.Errorf("the history is %+v, and the bodies %v", history, bodies)
			}
		})
	}
}

func TestPruningKeepsTheHead(t *testing.T) {
	t.Parallel()
	log := openLog(t, pgtest.Database(t))
	for _, age := range []string{"2 days", "1 day"} {
		must(log.Append(t.Context(), Fence{}, arrival("", "")))(t)
		execute(t, log, `UPDATE millrace.heads SET time = time - interval '`+age+`'`)
	}
	if err := log.Maintain(t.Context()); err != nil {
		t.Fatal(err)
	}
	var first, count int
	if err := log.pool.QueryRow(t.Context(), `SELECT min(last), count(*) FROM millrace.heads`).Scan(&first, &count); err != nil || first != 2 || count != 1 {
		t.Errorf("%d heads are left, from %d: %v", count, first, err)
	}
}
