package feed

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
)

func TestEveryEventTypeIsDocumentedWithItsData(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(hubtest.Root(), "docs", "events.md"))
	if err != nil {
		t.Fatal(err)
	}
	lastCells := map[string]string{} // of the tables' rows, by their first
	for line := range strings.Lines(string(page)) {
		if cells := strings.Split(line, "|"); len(cells) > 3 {
			lastCells[strings.TrimSpace(cells[1])] = cells[len(cells)-2]
		}
	}
	set := regexp.MustCompile(`\*\w+\*`)
	var expand func(string) string
	expand = func(cell string) string {
		return set.ReplaceAllStringFunc(cell, func(name string) string { return expand(lastCells[name]) })
	}
	for _, eventType := range domain.EventTypes() {
		cell, documented := lastCells["`"+string(eventType)+"`"]
		data, err := domain.DecodeData(eventType, domain.EventVersion, []byte("{}"))
		if !documented || err != nil {
			t.Errorf("docs/events.md has no row for %s (%v)", eventType, err)
			continue
		}
		for _, field := range reflect.VisibleFields(reflect.TypeOf(data).Elem()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" && !strings.Contains(expand(cell), "`"+name+"`") {
				t.Errorf("docs/events.md does not give %s the field %s", eventType, name)
			}
		}
	}
}
