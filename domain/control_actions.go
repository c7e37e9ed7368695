package domain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// ControlAction changes the hub as a whole: a person asks for it, or a backend's health does.
type ControlAction interface {
	decide(s *State, by Actor, now Time) ([]Event, error)
}

// DecideControl answers a hub-wide action: with its events, which may be none, or a [Refusal].
func (s *State) DecideControl(action ControlAction, by Actor, now Time) ([]Event, error) {
	events, err := action.decide(s, by, now)
	for i := range events {
		events[i].Actor = by.Name
	}
	return events, err
}

func only(data Data) ([]Event, error) { return []Event{{Data: data}}, nil }

// Configure puts a configuration in force, and gives halted backends another chance under it.
type Configure struct {
	Config *ConfigApplied
	Public []byte // the whole configuration, secrets hidden
}

func (a Configure) decide(s *State, _ Actor, _ Time) ([]Event, error) {
	if stranded := s.stranded(a.Config); len(stranded) > 0 {
		return nil, refuse("%s: put it back until that work has ended, or been cancelled or discarded", strings.Join(stranded, "; "))
	}
	var events []Event
	if a.Config.Digest != s.Control.Digest || s.Control.tuned() {
		events = append(events, Event{Data: a.Config, Body: a.Public})
	}
	for _, name := range a.Config.Backends {
		if s.Control.Backend(name).State == BackendIsHalted {
			events = append(events, Event{Data: &BackendResumed{Reasoned{"the configuration was loaded again"}, name}})
		}
	}
	return events, nil
}

// stranded names the unfinished work that needs a flow or backend which a configuration lacks.
func (s *State) stranded(config *ConfigApplied) []string {
	work := map[string][]Number{}
	for m := range s.messages.all {
		if missing := config.lacks(s.PlanOf(m), m.group.Key.Flow); missing != "" {
			work[missing] = append(work[missing], m.Number)
		}
	}
	var found []string
	for _, missing := range slices.Sorted(maps.Keys(work)) {
		found = append(found, fmt.Sprintf("%s is gone from the configuration, but has unfinished work (%d in all, from message %d on)",
			missing, len(work[missing]), slices.Min(work[missing])))
	}
	return found
}

// Undermines lists the flows whose new messages a configuration would strand.
func (s *State) Undermines(config *ConfigApplied) (flows []string) {
	for name := range s.Control.Flows {
		if config.lacks(s.Current(name), name) != "" {
			flows = append(flows, name)
		}
	}
	return flows
}

func (c *ConfigApplied) lacks(plan *Plan, flow string) string {
	return missingFrom(plan, flow, c.Flows[flow] != nil, func(backend string) bool { return slices.Contains(c.Backends, backend) })
}

// missingFor names the flow or backend that a message needs and the hub no longer has, if any.
func (s *State) missingFor(m *Message) string {
	flow := m.group.Key.Flow
	return missingFrom(s.PlanOf(m), flow, s.Control.Flows[flow] != nil, func(backend string) bool {
		return s.Control.Backend(backend).State != ""
	})
}

func missingFrom(plan *Plan, flow string, hasFlow bool, hasBackend func(string) bool) string {
	if !hasFlow {
		return "flow " + flow
	}
	for i := range plan.Steps {
		for _, backend := range plan.Steps[i].Backends() {
			if !hasBackend(backend) {
				return "backend " + backend
			}
		}
	}
	return ""
}

// PauseFlow stops a flow's calls, or with Resume lets them go on.
type PauseFlow struct {
	Flow   string
	Resume bool
}

func (a PauseFlow) decide(s *State, by Actor, _ Time) ([]Event, error) {
	switch flow := s.Control.Flows[a.Flow]; {
	case flow == nil:
		return nil, refuse("flow %s is no longer configured", a.Flow)
	case a.Resume && flow.Paused == 0:
		return nil, refuse("flow %s is not paused", a.Flow)
	case a.Resume:
		return []Event{{Flow: a.Flow, Data: &FlowResumed{Reasoned{by.Reason}}}}, nil
	case flow.Paused != 0:
		return nil, refuse("flow %s is already paused", a.Flow)
	default:
		return []Event{{Flow: a.Flow, Data: &FlowPaused{Reasoned{by.Reason}}}}, nil
	}
}

// SuspendBackend suspends a backend by hand, or with Resume ends any suspension or halt.
type SuspendBackend struct {
	Backend string
	Resume  bool
}

func (a SuspendBackend) decide(s *State, by Actor, _ Time) ([]Event, error) {
	switch backend := s.Control.Backend(a.Backend); {
	case backend.State == "":
		return nil, refuse("backend %s is no longer configured", a.Backend)
	case a.Resume && backend.State == BackendActive:
		return nil, refuse("backend %s is already active", a.Backend)
	case a.Resume:
		return only(&BackendResumed{Reasoned{by.Reason}, a.Backend})
	case backend.Manual:
		return nil, refuse("backend %s is already suspended by hand", a.Backend)
	}
	return only(&BackendSuspended{Reasoned{by.Reason}, Outage{Backend: a.Backend, Cause: by.suspension(), Fix: "Resume it."}, true})
}

// Report is what a call showed about its backend. Several calls may report the same outage.
type Report struct {
	Finding    Finding
	Outage     Outage
	RetryAfter time.Duration
	Policy     BackendPolicy
}

// Finding is the gist of a [Report].
type Finding uint8

// What a call can show.
const (
	FoundDown Finding = iota
	FoundStillDown
	FoundMisconfigured
	FoundUp
)

func (a Report) decide(s *State, _ Actor, now Time) ([]Event, error) {
	backend, outage := s.Control.Backend(a.Outage.Backend), a.Outage
	outage.Wait = a.Policy.Wait
	if a.Finding == FoundStillDown {
		outage.Wait = max(a.Policy.Wait, min(2*backend.Wait, a.Policy.MaxWait))
	}
	outage.Until = now.Add(outage.Wait)
	if a.RetryAfter > 0 {
		outage.Until = now.Add(a.RetryAfter)
	}
	switch active := backend.State == BackendActive; {
	case !active && !backend.Probing():
		return nil, nil
	case a.Finding == FoundMisconfigured:
		return only(&BackendHalted{a.Outage})
	case a.Finding == FoundDown && active:
		return only(&BackendSuspended{Outage: outage})
	case active:
		return nil, nil
	case a.Finding == FoundUp:
		return only(&BackendResumed{Reasoned{"a probe got through"}, outage.Backend})
	case a.Finding == FoundStillDown && now < backend.Until && a.RetryAfter == 0:
		return nil, nil // another node's probe has found the same
	case a.Finding == FoundStillDown:
		outage.Until = max(outage.Until, backend.Until)
		return only(&BackendProbeFailed{outage})
	case a.RetryAfter > 0 && outage.Until > backend.Until.Add(time.Second):
		// A call that was already running has asked for a longer rest.
		return only(&BackendSuspended{Outage: outage})
	default:
		return nil, nil
	}
}

// Confirm records a step's first success at an address.
type Confirm struct {
	Flow string
	BackendConfirmed
}

func (a Confirm) decide(s *State, _ Actor, _ Time) ([]Event, error) {
	if s.Control.Confirmed[a.Address] {
		return nil, nil
	}
	return []Event{{Flow: a.Flow, Data: &a.BackendConfirmed}}, nil
}
