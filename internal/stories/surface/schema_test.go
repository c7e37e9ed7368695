package surface

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheStarterNamesASchemaThatIsBesideIt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	succeed(t, "init", "--output", filepath.Join(folder, "hub.yaml"))
	line, _, _ := strings.Cut(read("hub.yaml"), "\n")
	if read(strings.TrimPrefix(line, "# yaml-language-server: $schema=")) != succeed(t, "schema") {
		t.Error("the schema that was written is not the one that is printed")
	}
	succeed(t, "check", "--config", filepath.Join(folder, "hub.yaml"))
}
