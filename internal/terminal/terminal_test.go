package terminal

import (
	"strings"
	"testing"
)

func TestTableAlignsByCellsAndWrapsItsLastColumn(t *testing.T) {
	var out strings.Builder
	table := NewTable(&out, "ID", "CAUSE")
	table.Width = 36
	table.Add("東京", "the backend refused the data that it was sent")
	table.Add("Jose\u0301", "")
	if err := table.Flush(); err != nil {
		t.Fatal(err)
	}
	want := "ID    CAUSE\n東京  the backend refused the data\n      that it was sent\nJose\u0301  -\n"
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestAbridgeKeepsWithinItsWidth(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "東京都": "東…", "": ""} {
		if got := Abridge(text, 4); got != want {
			t.Errorf("Abridge(%q) = %q, want %q", text, got, want)
		}
	}
}
