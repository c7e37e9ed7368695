package domain

import "time"

// NoticeableDelay is the shortest wait before a call that is recorded.
const NoticeableDelay = 5 * time.Millisecond

// Delay is what held a call back. Only the whole state knows that, so it is
// recorded with the call, and a message's own events then tell its whole story.
type Delay struct {
	// WaitedMicros runs from when the message had its turn and needed this call, until the call began.
	WaitedMicros int64 `json:"waited_us,omitempty"`
	// Outage is the last part of that wait in which the backend was suspended or halted.
	Outage *Spell `json:"outage,omitempty"`
}

// Spell is a stretch of time.
type Spell struct {
	From  Time `json:"from"`
	Until Time `json:"until"`
}

func (s *State) delayOf(call *Call, started Time) Delay {
	ready := call.Try().ReadyAt
	if ready == 0 || started.Sub(ready) < NoticeableDelay {
		return Delay{}
	}
	delay := Delay{WaitedMicros: started.Sub(ready).Microseconds()}
	backend := s.Control.Backend(call.Backend())
	from, until := backend.AwaySince, min(backend.Since, started)
	if backend.State != BackendActive {
		until = started
	}
	if from != 0 && max(from, ready) < until {
		delay.Outage = &Spell{From: max(from, ready), Until: until}
	}
	return delay
}
