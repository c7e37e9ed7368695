package logs

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileIsRotatedAtItsSize(t *testing.T) {
	folder := t.TempDir()
	l, err := Open(io.Discard, Options{CallFile: filepath.Join(folder, "calls.log"), FileMiB: 1, OldFiles: 5})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for range 1500 {
		l.Calls.Info(strings.Repeat("x", 1000))
	}
	if files, err := os.ReadDir(folder); len(files) != 2 {
		t.Errorf("the files are %v (%v), want the present one and one rotated", files, err)
	}
	if l.Senders != nil {
		t.Error("senders are logged, although no file was named for them")
	}
}
