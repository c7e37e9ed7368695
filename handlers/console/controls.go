package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

func (c *Console) actions() []action {
	return append(c.messageActions(),
		c.bulkAction("/inbox/retry", "Retry", retryingAll, operations.RetryEntry),
		c.bulkAction("/inbox/discard", "Discard", discardingAll, operations.DiscardEntry),
		action{"/inbox/stop", nil, c.stopBulk},

		action{"/group/skip", c.askSkip, c.skip},
		action{"/group/reset", c.askReset, c.reset},
		action{"/group/pause", askPauseGroup, c.onGroup(domain.Pause{}, "is paused")},
		action{"/group/resume", nil, c.onGroup(domain.Resume{}, "goes on")},

		action{"/flows/pause", askStop("Pause", "flow", "/", "Its calls and sources stop until someone resumes it. It still accepts messages."), c.pauseFlow(false)},
		action{"/flows/resume", nil, c.pauseFlow(true)},
		action{"/backends/suspend", askStop("Suspend", "backend", "/backends", "Its messages wait, and spend no attempts, until someone resumes it. It is not probed."), c.suspendBackend(false)},
		action{"/backends/resume", nil, c.suspendBackend(true)},
		action{"/sources/suspend", askStop("Suspend", "source", "/backends", "Its records stay where they are until someone resumes it."), c.suspendSource(false)},
		action{"/sources/resume", nil, c.suspendSource(true)},
		action{"/pools/resize", nil, c.resizePool},
	)
}

func askStop(verb, what, back, consequence string) func(*visit) (question, error) {
	return func(v *visit) (question, error) {
		return question{Title: fmt.Sprintf("%s %s %s?", verb, what, v.value("name")), Consequence: consequence, Button: verb, Back: back}, nil
	}
}

func stopped(what, name, state string, resumed bool, to string) outcome {
	if resumed {
		state = "resumed"
	}
	return outcome{fmt.Sprintf("%s %s is %s", what, name, state), to}
}

func (c *Console) pauseFlow(resume bool) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		pause := domain.PauseFlow{Flow: v.value("name"), Resume: resume}
		return stopped("flow", pause.Flow, "paused", resume, "/"), c.service.PauseFlow(v.ctx(), pause, v.caller.Actor(), v.reason())
	}
}

func (c *Console) suspendBackend(resume bool) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		suspend := domain.SuspendBackend{Backend: v.value("name"), Resume: resume}
		return stopped("backend", suspend.Backend, "suspended", resume, "/backends"), c.service.SuspendBackend(v.ctx(), suspend, v.caller.Actor(), v.reason())
	}
}

func (c *Console) resizePool(v *visit) (outcome, error) {
	workers, err := v.positive("workers")
	if err == nil {
		err = c.service.ResizePool(v.ctx(), v.value("name"), wire.Resize{Action: v.reason(), Workers: workers}, v.caller.Actor())
	}
	return outcome{fmt.Sprintf("pool %s has %s until the next reload", v.value("name"), counted(workers, "worker", "workers")), "/pools"}, err
}

func (v *visit) groupKey() domain.GroupKey {
	return domain.GroupKey{Flow: v.value("flow"), Name: v.value("name")}
}

func (c *Console) onGroup(action domain.GroupAction, result string) func(*visit) (outcome, error) {
	return func(v *visit) (outcome, error) {
		key := v.groupKey()
		done := outcome{fmt.Sprintf("group %s %s", key.Name, result), groupAddress("", key.Flow, key.Name)}
		return done, c.service.ActOnGroup(v.ctx(), key, action, v.caller.Actor(), v.reason())
	}
}

func (v *visit) aboutGroup(q question) question {
	key := v.groupKey()
	q.Subject, q.Back = fmt.Sprintf("Group %s of flow %s", key.Name, key.Flow), groupAddress("", key.Flow, key.Name)
	return q
}

func askPauseGroup(v *visit) (question, error) {
	return v.aboutGroup(question{Title: "Pause this group?", Button: "Pause", Consequence: "Its messages wait until someone resumes it. Other groups go on."}), nil
}

func (c *Console) askSkip(v *visit) (question, error) {
	group, err := c.groupOf(v)
	if err == nil && len(group.Missing) == 0 {
		err = refuse(http.StatusConflict, "group %s is not waiting for a missing number: it may have arrived", group.Group)
	}
	if err != nil {
		return question{}, err
	}
	return v.aboutGroup(question{
		Title: "Skip " + groupRow{group}.Lacks() + "?", Button: "Skip", Destructive: true, Seen: string(group.Missing[0]),
		Consequence: "The messages parked behind the gap run now. Should a skipped number arrive after all, it is late.",
	}), nil
}

// skip passes only the gap that was asked about, not one that has opened behind it since.
func (c *Console) skip(v *visit) (outcome, error) {
	now, err := c.askSkip(v)
	if err == nil && now.Seen != v.value("seen") {
		err = refuse(http.StatusConflict, "the gap has changed since you were asked, so nothing was skipped")
	}
	if err != nil {
		return outcome{}, err
	}
	return c.onGroup(domain.Skip{}, "has passed the gap")(v)
}

func (c *Console) askReset(v *visit) (question, error) {
	group, err := c.groupOf(v)
	next := field{Name: "next", Label: "The value that it should expect next"}
	if group.Next != nil {
		next.Value = group.Next.String()
	}
	return v.aboutGroup(question{
		Title: "Reset this group?", Button: "Reset", Destructive: true, Fields: []field{next},
		Consequence: "This is for a sender whose counter has started again. Parked messages below the new value become late.",
	}), err
}

func (c *Console) reset(v *visit) (outcome, error) {
	reset, err := operations.ResetOf(wire.Reset{Next: json.RawMessage(strconv.Quote(strings.TrimSpace(v.value("next"))))})
	if err != nil {
		return outcome{}, err
	}
	return c.onGroup(reset, "now expects "+string(reset.Next))(v)
}
