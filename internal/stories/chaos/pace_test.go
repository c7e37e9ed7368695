package chaos

import (
	"sync"
	"time"
)

// lead is how many faults may begin before the messages of an earlier one are settled.
const lead = 10

// pace spreads the messages evenly among the faults, so that both last the whole run on a machine of any speed.
type pace struct {
	mu      sync.Mutex
	begun   int
	lastAt  time.Time
	claimed int
}

func (p *pace) faults() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.begun
}

func (p *pace) beginFault() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun, p.lastAt = p.begun+1, time.Now()
}

// share is how many messages belong to so many faults. One share comes before the first.
func share(begun float64) int { return int(begun * float64(*messages) / float64(*faults+1)) }

func (p *pace) faultDue(settled int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sinceLast() >= 1 && settled >= share(float64(p.begun-lead))
}

// sinceLast is in gaps.
func (p *pace) sinceLast() float64 {
	if p.lastAt.IsZero() {
		p.lastAt = time.Now()
	}
	return float64(time.Since(p.lastAt)) / float64(*gap)
}

// claim takes up to so many of the messages that are left, and says when they may be sent.
func (p *pace) claim(wanted int) (count int, due func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	from := p.claimed
	p.claimed = min(from+wanted, *messages)
	return p.claimed - from, func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return from <= share(float64(p.begun)+min(p.sinceLast(), 1))
	}
}
