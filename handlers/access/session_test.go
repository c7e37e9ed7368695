package access

import (
	"crypto/sha256"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestASessionHoldsOnlyForItsTokenAndItsTime(t *testing.T) {
	ops := Token{Name: "ops", hash: sha256.Sum256([]byte("first"))}
	rotated := Token{Name: "ops", hash: sha256.Sum256([]byte("second"))}
	later := time.Now().Add(time.Hour)
	live, over := ops.Session(later), ops.Session(time.Now().Add(-time.Hour))
	_, signature, _ := strings.Cut(over, ".")
	switch {
	case !ops.began(live):
		t.Error("a live session is refused")
	case rotated.began(live):
		t.Error("a session outlives its secret")
	case ops.began(over):
		t.Error("a session outlives its time")
	case ops.began(strconv.FormatInt(later.Unix(), 10) + "." + signature):
		t.Error("a session can be given more time")
	}
}
