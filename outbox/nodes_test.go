package outbox

import (
	"errors"
	"testing"
	"time"

	"millrace/domain"
	"millrace/internal/pgtest"
)

func TestALeaseFollowsADatabaseClockThatIsPutBack(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	lease := must(log.Join(ctx, Process{}, alive))(t)
	defer lease.hangUp()
	lease.renewal.Store(&renewal{asked: time.Now(), database: lease.Now().Add(time.Hour)})
	if err := lease.renew(ctx); err != nil {
		t.Fatal(err)
	}
	if ahead := lease.Now().Sub(domain.At(time.Now())); ahead > time.Minute {
		t.Errorf("the lease's clock stays %s ahead, so every timer would be early", ahead)
	}
}

func TestANodeThatIsExpelledWhileItExpelsAnotherIsToldSo(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	must(log.Join(ctx, Process{PID: 1}, alive))(t)
	lease := must(log.Join(ctx, Process{PID: 2}, alive))(t)
	execute(t, log, `
		UPDATE millrace.nodes SET lease_until = now() WHERE pid = 1;
		CREATE FUNCTION millrace.rival() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM millrace.nodes; RETURN NULL; END';
		CREATE TRIGGER rival AFTER DELETE ON millrace.tenures EXECUTE FUNCTION millrace.rival()`)
	if nodes, err := lease.Roster(ctx, 0); !errors.Is(err, ErrDeposed) {
		t.Errorf("the roster is %+v, with the error %v", nodes, err)
	}
}

func TestADeclinedErrandWasNotBegun(t *testing.T) {
	t.Parallel()
	ctx, log := t.Context(), openLog(t, pgtest.Database(t))
	lease := must(log.Join(ctx, Process{}, alive))(t)
	asked := make(chan error, 1)
	go func() {
		_, err := log.Ask(ctx, lease.Epoch, []byte("{}"))
		asked <- err
	}()
	for !must(log.Nodes(ctx))(t)[0].Errands {
		time.Sleep(errandPoll)
	}
	if err := lease.DeclineErrands(ctx); err != nil {
		t.Fatal(err)
	}
	if err := <-asked; !errors.Is(err, ErrNotBegun) || len(must(lease.TakeErrands(ctx))(t)) > 0 {
		t.Errorf("the asker got %v", err)
	}
}
