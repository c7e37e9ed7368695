package show

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"millrace/domain"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// Event says in words what happened, and at whose request.
func Event(e wire.Event) string {
	text := string(e.Data)
	// The event of a newer hub is shown as it came.
	if data, err := domain.DecodeData(e.Type, domain.EventVersion, e.Data); err == nil {
		if failed, ok := data.(*domain.MessageFailed); ok && e.Group == "" {
			failed.Hold = false // there is nobody to hold up
		}
		for _, describe := range []func(domain.Data) string{messageEvent, callEvent, controlEvent} {
			if words := describe(data); words != "" {
				text = words
			}
		}
	}
	if e.Actor != "" {
		text += " (by " + e.Actor + ")"
	}
	if why := reasonOf(e); why != "" {
		text += ": " + why
	}
	return text
}

func reasonOf(e wire.Event) string {
	var reasoned domain.Reasoned
	_ = json.Unmarshal(e.Data, &reasoned) // an event without one has no reason
	return reasoned.Reason
}

func messageEvent(data domain.Data) string {
	switch d := data.(type) {
	case *domain.MessageAccepted:
		return "accepted"
	case *domain.MessageDuplicate:
		return "sent again, and recognised as a duplicate"
	case *domain.MessageConflict:
		return fmt.Sprintf("put in the inbox: it has the id of message %d, and other content", d.With)
	case *domain.MessageUnreadable:
		return "put in the inbox: source " + d.Source + " has a record that cannot be read"
	case *domain.MessageParked:
		if d.Awaiting == "" {
			return "parked, in case earlier messages come"
		}
		return fmt.Sprintf("parked until number %s comes", d.Awaiting)
	case *domain.MessageReleased:
		return "released, in its turn"
	case *domain.MessageLate:
		return either(d.Deliver, "late, and delivered all the same", "put in the inbox: it came after its turn")
	case *domain.MessageCompleted:
		return "completed"
	case *domain.MessageFailed:
		return fmt.Sprintf("put in the inbox as %s%s", d.Kind, either(d.Hold, ", and holds its group", ""))
	case *domain.MessageRetried:
		return either(d.Edited, "edited and retried", "retried")
	case *domain.MessageDiscarded:
		return "discarded"
	case *domain.MessageResolved:
		return "resolved by hand"
	case *domain.MessageCancelling:
		return "to be cancelled"
	case *domain.MessageCancelled:
		return "cancelled"
	case *domain.MessageReturned:
		return "returned to its caller: " + d.Cause
	default:
		return ""
	}
}

func callEvent(data domain.Data) string {
	switch d := data.(type) {
	case *domain.StepStarted:
		return either(d.Undo, "undoing ", "") + stepOf(d.StepRef) + either(d.Probe, " probes its backend", " started")
	case *domain.StepSucceeded:
		return stepOf(d.StepRef) + " succeeded " + answerOf(d.Exchange)
	case *domain.StepFailed:
		return stepOf(d.StepRef) + " failed: " + setbackOf(d.Setback)
	case *domain.StepSkipped:
		return stepOf(d.StepRef) + " skipped, since its `when` is false"
	case *domain.StepRouted:
		return stepOf(d.StepRef) + " goes to backend " + d.Backend
	case *domain.StepSplit:
		return stepOf(d.StepRef) + " cut into " + terminal.Count(d.Chunks, "chunk", "chunks")
	case *domain.StepResolved:
		return stepOf(d.StepRef) + either(d.Happened, " found to have happened", " found not to have happened")
	case *domain.CompensationStarted:
		return "undoing the steps that are in effect"
	case *domain.CompensationSucceeded:
		return stepOf(d.StepRef) + " undone " + answerOf(d.Exchange)
	case *domain.CompensationFailed:
		return "undoing " + stepOf(d.StepRef) + " failed: " + setbackOf(d.Setback)
	case *domain.CompensationResolved:
		return stepOf(d.StepRef) + " undone by hand"
	default:
		return ""
	}
}

func stepOf(ref domain.StepRef) string {
	return either(ref.Chunk > 0, fmt.Sprintf("chunk %d of ", ref.Chunk), "") + "step " + ref.Step
}

func answerOf(x domain.Exchange) string {
	return fmt.Sprintf("(%d in %s%s)", x.Status, span(time.Duration(x.Micros)*time.Microsecond), either(x.Batch > 1, fmt.Sprintf(", in a batch of %d", x.Batch), ""))
}

func setbackOf(s domain.Setback) string {
	text := s.Cause + either(s.Unknown, "; it may have taken effect", "")
	if !s.Final && s.Attempt > 0 {
		text += "; " + terminal.Count(s.Attempt, "attempt", "attempts") + " spent"
	}
	return text
}

func controlEvent(data domain.Data) string {
	switch d := data.(type) {
	case *domain.GroupGapOpened:
		return fmt.Sprintf("number %s has been awaited too long", d.From)
	case *domain.GroupGapSkipped:
		return fmt.Sprintf("skipped from number %s to %s", d.From, d.Before)
	case *domain.GroupPaused, *domain.FlowPaused:
		return "paused"
	case *domain.GroupResumed, *domain.FlowResumed:
		return "resumed"
	case *domain.GroupReset:
		return fmt.Sprintf("reset to expect %s", d.Next)
	case *domain.FlowTuned:
		return "tuned to " + tuningOf(d.Tuning)
	case *domain.PoolResized:
		return fmt.Sprintf("pool %s resized to %s", d.Pool, terminal.Count(d.Workers, "worker", "workers"))
	case *domain.BackendSuspended:
		return "backend " + d.Backend + " suspended" + either(d.Manual, "", "; its messages wait")
	case *domain.BackendProbeFailed:
		return fmt.Sprintf("backend %s is still down; the next probe is at %s", d.Backend, clock(d.Until.UTC()))
	case *domain.BackendHalted:
		return "backend " + d.Backend + " halted: " + d.Cause
	case *domain.SourceSuspended:
		return "source " + d.Source + " suspended: " + d.Cause
	case *domain.SourceResumed:
		return "source " + d.Source + " resumed"
	case *domain.BackendResumed:
		return "backend " + d.Backend + " resumed"
	case *domain.LookupsRefreshed:
		return "lookups refreshed: " + either(d.All, "all", either(d.Tables != nil, "those on ", "")+strings.Join(slices.Concat(d.Lookups, d.Tables), ", "))
	case *domain.BackendConfirmed:
		return fmt.Sprintf("step %s has had its first success at backend %s", d.Step, d.Backend)
	case *domain.ConfigApplied:
		return "configuration applied, with the flows " + strings.Join(slices.Sorted(maps.Keys(d.Flows)), ", ")
	case *domain.ShardsTaken:
		return fmt.Sprintf("node %s took %d of the shards%s", d.Node, len(d.Shards), either(d.Crashed, ", after a crash", ""))
	case *domain.ShardsReleased:
		return fmt.Sprintf("node %s released %d of the shards", d.Node, len(d.Shards))
	default:
		return ""
	}
}

func tuningOf(t domain.Tuning) string {
	var settings []string
	if t.Window != nil {
		settings = append(settings, "window "+t.Window.String())
	}
	if t.MaxGroups != nil {
		settings = append(settings, fmt.Sprint("max_groups ", *t.MaxGroups))
	}
	return strings.Join(settings, " and ")
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// Times are in UTC, as they are in the hub's own sentences.
func moment(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05Z") }
func clock(t time.Time) string  { return t.UTC().Format("15:04:05 UTC") }

func span(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1fms", d.Seconds()*1000)
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}
