package witness

import (
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// play feeds a script to a history of three messages in one group, whose second step is not repeatable if once is set.
// A call is "EFFECT ID STEP KEY [BODY]", and a compensation "undo ID STEP KEY UNDONE [BODY]".
func play(t *testing.T, script string, once bool) *History {
	h, flow := new(History), &Flow{Name: "orders", Steps: []Step{{Name: "tax"}, {Name: "erp", Once: once}}}
	for range 3 {
		h.Send(flow, "acme")
	}
	effects := map[string]Effect{"apply": Applied, "refuse": Refused, "drop": Dropped, "decline": Declined}
	for line := range strings.SplitSeq(script, ";") {
		words := append(strings.Fields(line), "", "", "", "", "")
		number, _ := strconv.Atoi(words[1])
		operand, _ := strconv.Atoi(words[2])
		switch verb, id := words[0], ID(number); verb {
		case "apply", "refuse", "drop", "decline":
			h.Called(Call{Message: id, Step: operand, Key: words[3], Body: []byte(words[4])}, effects[verb])
		case "undo":
			h.Called(Call{Message: id, Step: operand, Key: words[3], Undoes: words[4], Body: []byte(words[5])}, Applied)
		case "run":
			for step := range flow.Steps {
				h.Called(Call{Message: id, Step: step, Key: "k"}, Applied)
			}
		case "ack":
			h.Acknowledged(id, int64(operand))
		case "ask":
			h.Ask(id, Outcome(words[2]))
		case "end":
			h.Ended(id, Outcome(words[2]))
		case "pending":
			h.Unfinished(id, h.Outcome(id))
		case "missing":
			h.Missing(id)
		case "inquire":
			h.Happened(id, operand)
		case "close":
			h.Close()
		default:
			t.Fatalf("the script says %q", line)
		}
	}
	return h
}

func TestHistoriesAreJudged(t *testing.T) {
	for _, c := range []struct {
		name, script string
		once         bool
		broken       Promise
	}{
		{name: "a plain run", script: "ack 1 7; ack 1 7; pending 1; run 1; run 2; end 1 completed; end 1 completed; close"},
		{name: "a repeat that lands late", script: "drop 1 0 k; run 1; end 1 completed; run 2; apply 1 0 k"},
		{name: "a retry after a refusal", script: "apply 1 0 a; refuse 1 1 b; undo 1 0 u a; undo 1 0 u a; run 1; apply 1 0 a; run 2"},
		{name: "a discarded predecessor", script: "refuse 1 0 a; ask 1 discarded; run 2; end 1 discarded"},
		{name: "a compensation that overtakes its call", script: "ask 1 cancelled; undo 1 0 u a; end 1 cancelled; run 2; apply 1 0 a; end 1 cancelled"},
		{name: "a completed message cancelled", script: "run 1; end 1 completed; run 2; ask 1 cancelled; pending 1; undo 1 1 u k; undo 1 0 v k; end 1 cancelled; close"},
		{name: "a single step declined, then ruled out", once: true, script: "apply 1 0 k; decline 1 1 k; drop 1 1 k; inquire 1 1; apply 1 1 k"},

		{name: "never ended", script: "ack 1 7; close", broken: NothingLost},
		{name: "denied", script: "ack 1 7; missing 1", broken: NothingLost},
		{name: "a message skipped", script: "run 1; apply 3 0 k", broken: InOrder},
		{name: "a predecessor half done", script: "apply 1 0 k; drop 1 1 k; apply 2 0 k", broken: InOrder},
		{name: "a held group goes on", script: "refuse 1 0 k; apply 2 0 k", broken: InOrder},
		{name: "a cancellation excuses no other", script: "ask 2 cancelled; apply 3 0 k", broken: InOrder},
		{name: "a new key that lands late", script: "refuse 1 0 a; ask 1 discarded; run 2; apply 1 0 b", broken: InOrder},
		{name: "a step skipped", script: "apply 1 1 k", broken: InOrder},
		{name: "undone behind its successor", script: "run 1; run 2; undo 1 1 u k", broken: InOrder},
		{name: "other bytes", script: "drop 1 0 k x; apply 1 0 k y", broken: SameBytes},
		{name: "other bytes to undo", script: "apply 1 0 k; undo 1 0 u k x; undo 1 0 u k y", broken: SameBytes},
		{name: "a new key after a success", script: "apply 1 0 a; apply 1 0 b", broken: OneKey},
		{name: "a new key after a doubt", script: "drop 1 0 a; apply 1 0 b", broken: OneKey},
		{name: "a new key after a 503", script: "decline 1 0 a; apply 1 0 b", broken: OneKey},
		{name: "a new key to undo", script: "apply 1 0 k; undo 1 0 u k; undo 1 0 v k", broken: OneKey},
		{name: "another key undone", script: "apply 1 0 a; undo 1 0 u b", broken: OneKey},
		{name: "a single step repeated", once: true, script: "apply 1 0 k; drop 1 1 k; apply 1 1 k", broken: NoRepeat},
		{name: "a single step repeated though it happened", once: true, script: "run 1; inquire 1 1; apply 1 1 k", broken: NoRepeat},
		{name: "two numbers", script: "ack 1 7; ack 1 8", broken: OneNumber},
		{name: "a number reused", script: "ack 1 7; ack 2 7", broken: OneNumber},
		{name: "a message from nowhere", script: "apply 4 0 k", broken: OneNumber},
		{name: "two outcomes", script: "run 1; end 1 completed; ask 1 discarded; end 1 discarded", broken: OneOutcome},
		{name: "pending again", script: "run 1; end 1 completed; pending 1", broken: OneOutcome},
		{name: "called after its end", script: "ask 1 cancelled; end 1 cancelled; apply 1 0 k", broken: OneOutcome},
		{name: "completed with a step missing", script: "apply 1 0 k; end 1 completed", broken: TrueOutcome},
		{name: "completed, and then undone", script: "run 1; end 1 completed; undo 1 1 u k; close", broken: TrueOutcome},
		{name: "discarded by nobody", script: "end 1 discarded", broken: TrueOutcome},
		{name: "cancelled, but in effect", script: "apply 1 0 k; ask 1 cancelled; end 1 cancelled", broken: TrueOutcome},
	} {
		t.Run(c.name, func(t *testing.T) {
			breaches := play(t, c.script, c.once).Breaches()
			var got []Promise
			for _, breach := range breaches {
				got = append(got, breach.Promise)
			}
			if want := slices.DeleteFunc([]Promise{c.broken}, func(p Promise) bool { return p == "" }); !slices.Equal(got, want) {
				t.Errorf("got %v, want %q", breaches, want)
			}
		})
	}
}

func TestRepeatsAreCounted(t *testing.T) {
	got := play(t, "ack 1 7; drop 1 0 k; run 1; run 2; apply 1 0 k", false).Tally()
	if want := (Tally{Sent: 3, Acknowledged: 1, Settled: 2, Calls: 6, Repeats: 2, Late: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMemoryGrowsWithMessagesAlone(t *testing.T) {
	const messages, repeats, allowance = 10_000, 20, 250
	inUse := func() int {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	h, flow, before := new(History), &Flow{Steps: []Step{{}}}, inUse()
	for range messages {
		id, _ := h.Send(flow, "acme")
		for range repeats {
			h.Acknowledged(id, int64(id))
			h.Called(Call{Message: id, Key: "k", Body: make([]byte, 1000)}, Applied)
			h.Missing(id)
		}
	}
	if each := (inUse() - before) / messages; each > allowance {
		t.Errorf("a message takes %d bytes, want at most %d", each, allowance)
	}
	if got := h.Tally().Breaches; got != messages*repeats {
		t.Errorf("counted %d breaches, want %d", got, messages*repeats)
	}
}
