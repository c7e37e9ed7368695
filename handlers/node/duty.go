package node

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"millrace/handlers/engine"
	"millrace/outbox"
)

const dutyPause = time.Second

// Duty is background work that runs once in the whole hub, on the node that holds the control shard.
type Duty struct {
	Name string
	// Run works until ctx ends. After an error it is started again, and after a reload too if Reloads is set.
	Run     func(ctx context.Context, post Post) error
	Reloads bool
}

// Post is what a duty works with. Its connections are apart from the engine's, so that no duty can hold up an append.
type Post struct {
	Engine *engine.Engine
	Log    *outbox.Log
	Pool   *pgxpool.Pool
}

// shift is one run of some duties.
type shift struct {
	cancel context.CancelFunc
	done   sync.WaitGroup
}

// lead performs the duties until ctx ends.
func (n *Node) lead(ctx context.Context, e *engine.Engine) {
	lasting := n.startShift(e, false)
	defer lasting.end()
	n.shifts.Lock()
	n.reloading = n.startShift(e, true)
	n.shifts.Unlock()
	<-ctx.Done()
	n.shifts.Lock()
	defer n.shifts.Unlock()
	n.reloading.end()
	n.reloading = nil
}

// restartDuties has those that follow reloads begin again, if this node performs them.
func (n *Node) restartDuties() {
	n.shifts.Lock()
	defer n.shifts.Unlock()
	if n.reloading != nil {
		n.reloading.end()
		n.reloading = n.startShift(n.running, true)
	}
}

// startShift starts the duties that follow reloads, or those that do not.
func (n *Node) startShift(e *engine.Engine, reloads bool) *shift {
	ctx, cancel := context.WithCancel(context.Background())
	s, post := &shift{cancel: cancel}, Post{Engine: e, Log: outbox.New(n.dutyPool), Pool: n.dutyPool}
	for _, duty := range append(n.duties(), n.options.Duties...) {
		if duty.Reloads == reloads {
			s.done.Go(func() { duty.perform(ctx, post) })
		}
	}
	return s
}

func (s *shift) end() {
	s.cancel()
	s.done.Wait()
}

func (d Duty) perform(ctx context.Context, post Post) {
	for complaint := ""; ; {
		err := d.Run(ctx, post)
		if err == nil || ctx.Err() != nil {
			return
		}
		if err.Error() != complaint && !outbox.IsOutage(err) {
			slog.Warn("background work failed, and starts again", "duty", d.Name, "error", err)
			complaint = err.Error()
		}
		select {
		case <-time.After(dutyPause):
		case <-ctx.Done():
			return
		}
	}
}
