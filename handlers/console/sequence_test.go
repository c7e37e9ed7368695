package console

import (
	"encoding/json"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/wire"
)

func TestASequenceIsDrawnWithTheHolesThatAreKnown(t *testing.T) {
	group := wire.Group{Next: new(json.Number("30")), Missing: []json.Number{"30", "40"}}
	messages := []wire.Message{
		{Number: 4, Sequence: "100", State: domain.Pending},
		{Number: 3, Sequence: "50", State: domain.Pending},
		{Number: 2, Sequence: "0", State: domain.Completed},
	}
	for complete, want := range map[bool]string{
		true:  "0 completed, 10–20 skipped, 30–40 missing, 50 pending, 60–90 missing, 100 pending",
		false: "0 completed, … elided, 30–40 missing, 50 pending, … elided, 100 pending",
	} {
		var drawn []string
		for _, c := range cellsOf(group, messages, 10, complete) {
			drawn = append(drawn, c.Label+" "+c.State)
		}
		if got := strings.Join(drawn, ", "); got != want {
			t.Errorf("with every message known %t, it draws %s, want %s", complete, got, want)
		}
	}
}
