package core

import (
	"fmt"
	"slices"

	"millrace/domain"
)

// Done is told, once, that an action is committed (nil) or why it was refused.
type Done func(error)

type controlRequest struct {
	decide func(now domain.Time) ([]domain.Event, error)
	alone  bool // it changes what other decisions may assume
	done   Done
}

// groupRequest is an action on a group, or on one of its messages.
type groupRequest struct {
	onGroup   domain.GroupAction
	onMessage domain.MessageAction
	number    domain.Number
	ended     *domain.Message // its record, if it had ended when the action was asked for
	by        domain.Actor
	after     domain.Position // what had arrived by then is put in order first
	done      Done
}

// Control queues an action on the hub as a whole.
func (c *Core) Control(action domain.ControlAction, by domain.Actor, done Done) {
	_, configures := action.(domain.Configure)
	c.control = append(c.control, &controlRequest{alone: configures, done: done, decide: func(now domain.Time) ([]domain.Event, error) {
		return c.state.DecideControl(action, by, now)
	}})
}

// ActOnGroup queues an action on a group, which must be in memory if the snapshot has it.
func (c *Core) ActOnGroup(key domain.GroupKey, action domain.GroupAction, by domain.Actor, done Done) {
	c.request(key, &groupRequest{onGroup: action, by: by, done: done})
}

// ActOnMessage queues an action on an unfinished message.
func (c *Core) ActOnMessage(m *domain.Message, action domain.MessageAction, by domain.Actor, done Done) {
	c.request(m.Key(), &groupRequest{onMessage: action, number: m.Number, by: by, done: done})
}

// ActOnEnded queues an action on a message that has ended, replayed from its
// events. Its group must be in memory if the snapshot has it, and nobody else
// may act on the message until done.
func (c *Core) ActOnEnded(key domain.GroupKey, m *domain.Message, action domain.MessageAction, by domain.Actor, done Done) {
	c.request(key, &groupRequest{onMessage: action, number: m.Number, ended: m, by: by, done: done})
}

func (c *Core) request(key domain.GroupKey, request *groupRequest) {
	if !c.holds(key) {
		request.done(c.elsewhere(key))
		return
	}
	g := c.state.Group(key)
	if g == nil { // it enters the state with its first event, if the action has one
		g = &domain.Group{Key: key}
	}
	r := c.runner(g)
	request.after = c.state.Position
	r.requests = append(r.requests, request)
	c.askDecision(r)
}

// ErrEnded refuses an action on a message that ended while the action waited for its turn.
const ErrEnded = domain.Refusal("the message has just ended")

// decideRequests answers a group's waiting actions in order, as far as they cannot affect one another.
func (c *Core) decideRequests(r *runner, now domain.Time) (events []domain.Event) {
	acted := map[domain.Number]bool{}
	for len(r.requests) > 0 {
		request := r.requests[0]
		if r.group.HasUnordered(request.after) || acted[request.number] || (request.onGroup != nil && len(events) > 0) {
			break
		}
		r.requests = r.requests[1:]
		decided, err := c.decideRequest(r, request, now)
		if err != nil {
			request.done(err)
			continue
		}
		events, acted[request.number] = append(events, decided...), true
		c.round.follow = append(c.round.follow, func() { request.done(nil) })
		c.round.undo = append(c.round.undo, func() { r.requests = slices.Insert(r.requests, 0, request) })
		if request.onGroup != nil {
			break
		}
	}
	return events
}

func (c *Core) decideRequest(r *runner, request *groupRequest, now domain.Time) ([]domain.Event, error) {
	if request.onGroup != nil {
		return c.state.DecideGroupAction(r.group, request.onGroup, request.by)
	}
	m := c.state.Message(request.number)
	switch {
	case m != nil:
	case request.ended != nil:
		m = request.ended
		m.Attach(r.group)
	default:
		return nil, fmt.Errorf("message %d: %w", request.number, ErrEnded)
	}
	return c.state.DecideAction(m, request.onMessage, request.by, r.calling(m), now)
}

// calling reports whether a call of the message is out, or back and not yet on record.
func (r *runner) calling(m *domain.Message) bool {
	return len(r.items) > 0 && r.items[0].Message.Number == m.Number
}
