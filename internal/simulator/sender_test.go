package simulator

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"millrace/domain"
)

// flaw is what is wrong with a document, at one of its steps.
type flaw string

const (
	sound        flaw = ""
	refused      flaw = "refused"      // the backend answers 422
	crashing     flaw = "crashing"     // 500
	overloading  flaw = "overloading"  // 503
	hanging      flaw = "hanging"      // no answer
	unacceptable flaw = "unacceptable" // 200, with a reply that fails ok_if
	unmappable   flaw = "unmappable"   // an expression fails
)

// document is what a message carries. Its body in the log is its place in [world.documents].
type document struct {
	body            []byte
	flow, group, id string
	sequence        int64
	chunks          int
	unreadable      bool
	unwanted        string // the step whose condition is false
	flaw            flaw
	flawedStep      string
	flawedChunk     int
	indelible       string // the step whose compensation is refused while the flaw lasts
}

func (d *document) flawAt(step string, chunk int) flaw {
	if step != d.flawedStep || (chunk > 0 && chunk != d.flawedChunk) {
		return sound
	}
	return d.flaw
}

func (w *world) file(d document) *document {
	d.body = []byte(strconv.Itoa(len(w.documents)))
	w.documents = append(w.documents, &d)
	return &d
}

func (w *world) documentOf(body []byte) *document {
	index, err := strconv.Atoi(string(body))
	w.must(err)
	return w.documents[index]
}

// planSenders has documents sent out of order: some twice, some never, some with an id or a number that is taken.
func (w *world) planSenders(first *setup) {
	flawed, span := pick(w, 0, 0.2, 0.5), pick(w, time.Second/2, 4*time.Second, 12*time.Second)
	for _, flow := range first.flowNames() {
		plan := first.applied.Flows[flow]
		groups := pick(w, []string{"x"}, []string{"x", "y"}, []string{"x", "y", "z"})
		if plan.Order.Mode == domain.OrderArrival && w.chance(0.3) {
			groups = []string{""}
		}
		anyStep := func() string { return pick(w, plan.Steps...).Name }
		for n := range 8 / len(first.applied.Flows) {
			d := document{
				flow: flow, group: groups[n%len(groups)], id: strconv.Itoa(n), sequence: int64(1 + n/len(groups)),
				chunks: pick(w, 0, 1, 2, 3, 3, 4), unwanted: pick(w, "", anyStep()),
			}
			if w.chance(flawed) {
				d.flaw = pick(w, refused, refused, refused, crashing, overloading, hanging, unacceptable, unmappable)
				d.flawedStep, d.flawedChunk, d.indelible = anyStep(), 1+w.IntN(3), pick(w, "", anyStep())
			}
			filed := w.file(d)
			switch w.IntN(25) {
			case 0:
				continue
			case 1:
				w.post(filed, w.upTo(stormLength))
			case 2:
				w.post(w.file(d), w.upTo(span))
			case 4:
				garbled := w.file(document{flow: flow, id: d.id + "!", unreadable: true})
				w.post(garbled, w.upTo(span))
				w.post(garbled, w.upTo(stormLength))
			case 3:
				d.id += "-again"
				w.post(w.file(d), w.upTo(span))
			}
			w.post(filed, w.upTo(span))
		}
	}
}

// post sends a document until the hub answers.
func (w *world) post(d *document, delay time.Duration) {
	w.unsent++
	w.after(delay, func() {
		h := w.hub
		if h.open() && !h.configuring {
			h.admit(d)
			return
		}
		w.unsent--
		w.post(d, 300*time.Millisecond)
	})
}

// submission is a document on its way into the log.
type submission struct {
	document *document
	event    domain.Event
}

func (h *hub) admit(d *document) {
	plan := h.setup.applied.Flows[d.flow]
	if plan == nil || (d.group == "" && !d.unreadable && plan.Order.Mode != domain.OrderArrival) {
		h.unsent-- // intake refuses it
		return
	}
	accepted := &domain.MessageAccepted{Arrival: domain.Arrival{Version: h.state.Control.Flows[d.flow].Version, Bytes: pick(h.world, int32(len(d.body)), 9<<20)}}
	binary.BigEndian.PutUint64(accepted.Seed[:], h.Uint64())
	copy(accepted.Digest[:], d.body)
	if plan.Order.Mode != domain.OrderArrival {
		accepted.Sequence = domain.SequenceOf(d.sequence)
	}
	var data domain.Data = accepted
	if d.unreadable {
		data = &domain.MessageUnreadable{Cause: "it is garbled", Arrival: domain.Arrival{Seed: accepted.Seed, Version: accepted.Version}}
	}
	h.waiting = append(h.waiting, submission{d, domain.Event{Flow: d.flow, Group: d.group, ID: d.id, Data: data, Body: d.body}})
	h.wakeAppender()
}

func (d *document) String() string {
	return fmt.Sprintf("document %s (%d chunks, %q at %s/%d)", d.body, d.chunks, d.flaw, d.flawedStep, d.flawedChunk)
}
