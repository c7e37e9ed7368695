package simulator

import (
	"errors"
	"fmt"
	"time"

	"millrace/domain"
	"millrace/handlers/engine/core"
)

const sourceName = "files"

var operator = domain.Actor{Name: "operator"}

// answered takes the answer to an action, which may be a refusal but nothing worse.
func (w *world) answered(err error) {
	if _, refusal := errors.AsType[domain.Refusal](err); refusal || errors.Is(err, core.ElsewhereError{}) {
		w.note("  refused: %v", err)
	} else {
		w.must(err)
	}
}

func (h *hub) control(action domain.ControlAction) {
	h.core.Control(action, operator, h.answered)
	h.advance()
}

func (h *hub) actOnGroup(key domain.GroupKey, action domain.GroupAction) {
	h.snapshot.fetch(h.state, key)
	h.core.ActOnGroup(key, action, operator, h.answered)
	h.advance()
}

func (h *hub) actOnMessage(s *story, action domain.MessageAction, done core.Done) {
	if m := h.state.Message(s.number); m != nil {
		h.core.ActOnMessage(m, action, operator, done)
	} else if !h.reviving {
		ended, err := domain.Replay(h.log.histories[s.number], nil)
		h.must(err)
		h.reviving = true
		h.snapshot.fetch(h.state, s.key)
		h.core.ActOnEnded(s.key, ended, action, operator, func(err error) {
			h.reviving = false
			done(err)
		})
	}
	h.advance()
}

// steer takes one action on a flow, group, backend, source or pool.
func (w *world) steer() {
	h, flow, resume := w.hub, pick(w, w.hub.setup.flowNames()...), w.chance(0.3)
	key := domain.GroupKey{Flow: flow, Name: pick(w, "x", "x", "y")}
	switch w.IntN(8) {
	case 0:
		h.control(domain.PauseFlow{Flow: flow, Resume: resume})
	case 1:
		h.control(domain.SuspendBackend{Backend: pick(w, backendNames...), Resume: resume})
	case 2:
		h.control(domain.ResizePool{Pool: "default", Workers: pick(w, 1, 3)})
	case 3:
		h.control(domain.TuneFlow{Flow: flow, Tuning: pick(w, domain.Tuning{Window: new(time.Second / 2)}, domain.Tuning{MaxGroups: new(1)})})
	case 7:
		h.control(pick[domain.ControlAction](w, domain.SuspendSource{Source: sourceName, Resume: resume},
			domain.SourceReport{Source: sourceName, Cause: pick(w, "", "it is away")}))
	case 4:
		h.actOnGroup(key, domain.Reset{Next: domain.SequenceOf(1 + w.Int64N(4))})
	default:
		h.actOnGroup(key, pick[domain.GroupAction](w, domain.Pause{}, domain.Pause{}, domain.Resume{}, domain.Skip{}))
	}
}

func (w *world) actOnAny(action domain.MessageAction) {
	if len(w.witness.stories) > 0 {
		w.hub.actOnMessage(pick(w, w.witness.stories...), action, w.answered)
	}
}

func (w *world) visitInbox() {
	for _, s := range w.witness.stories {
		if s.state == domain.Failed && w.chance(0.6) {
			w.settle(s)
		}
	}
}

// settle deals with an inbox entry. Now and then a second operator does so too, and only one may win.
func (w *world) settle(s *story) {
	if s.inTransit() && (s.kind == domain.KindInDoubt || s.kind == domain.KindCleanup) {
		return // a look in the backend would prove nothing yet
	}
	winners, entry := 0, s.entry
	for range pick(w, 1, 1, 1, 2) {
		w.hub.actOnMessage(s, w.remedy(s), func(err error) {
			if w.answered(err); err == nil {
				winners++
			}
			if winners > 1 {
				w.fail("two actions on inbox entry %d both took effect", entry)
			}
		})
	}
}

func (w *world) remedy(s *story) domain.MessageAction {
	resolve := domain.Resolve{Entry: s.entry}
	switch choice := w.IntN(10); {
	case choice == 0, choice < 8 && s.kind == domain.KindUnreadable:
		return domain.Discard{Entry: s.entry}
	case choice < 6 && s.kind == domain.KindInDoubt:
		e := s.latest[s.failedPart]
		if resolve.Happened = new(e != nil && e.live); *resolve.Happened {
			resolve.Reply = replyTo(e.key)
		}
		return resolve
	case choice < 5 && s.kind == domain.KindCleanup, choice == 1:
		return resolve
	case choice < 5 || choice == 9:
		edited := *s.document
		edited.flaw, edited.chunks = sound, pick(w, edited.chunks, 2)
		return domain.Retry{Entry: s.entry, Document: w.file(edited).body, ContentType: domain.JSONContent}
	default:
		return domain.Retry{Entry: s.entry}
	}
}

// resumeEverything lifts whatever only a person can lift, the inbox aside.
func (w *world) resumeEverything() {
	h := w.hub
	for _, name := range backendNames {
		if b := h.state.Control.Backend(name); b.State != domain.BackendActive && !b.Probing() {
			h.control(domain.SuspendBackend{Backend: name, Resume: true})
		}
	}
	for _, name := range h.setup.flowNames() {
		if flow := h.state.Control.Flows[name]; flow != nil && flow.Paused != 0 {
			h.control(domain.PauseFlow{Flow: name, Resume: true})
		}
	}
	for _, s := range w.witness.stories {
		if g := h.state.Group(s.key); !s.state.Ended() && g.PausedAt != 0 {
			h.actOnGroup(s.key, domain.Resume{})
		}
	}
}

func (w *world) clearInbox() {
	w.resumeEverything()
	w.visitInbox()
	for _, s := range w.witness.stories {
		if g := w.hub.state.Group(s.key); !s.state.Ended() && g.Gap != nil && g.LowestParked().Number == s.number {
			w.hub.actOnGroup(s.key, domain.Skip{})
		}
	}
}

// heldUpWithoutCause names a pending message whose own group gives it no reason to wait.
func (w *world) heldUpWithoutCause() string {
	for _, s := range w.witness.stories {
		if s.state != domain.Pending {
			continue
		}
		m, g := w.hub.state.Message(s.number), w.hub.state.Group(s.key)
		if active := g.Active(); active != nil {
			// With nobody else to serve, such a message cannot be told from an outage.
			if flaw := w.witness.story(active.Number).document.flaw; flaw == overloading || flaw == hanging || flaw == crashing {
				continue
			}
		} else if g.BlockedBy() != nil || (m.Place == domain.Parked && g.Gap != nil) {
			continue
		}
		return fmt.Sprintf("message %d waits: %s", s.number, w.hub.core.WaitingFor(m, w.now).Detail)
	}
	return ""
}
