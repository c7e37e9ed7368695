package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Session stands in for the token until a time. It is signed with the token's secret and stored
// nowhere, so it holds on every node and across restarts, and ends when the token is withdrawn.
func (t Token) Session(until time.Time) string {
	signature := hmac.New(sha256.New, t.hash[:])
	fmt.Fprintf(signature, "session %d %s", until.Unix(), t.Name)
	return fmt.Sprintf("%d.%x", until.Unix(), signature.Sum(nil))
}

// began reports whether a session is this token's, and has time left.
func (t Token) began(session string) bool {
	stamp, _, _ := strings.Cut(session, ".")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	until := time.Unix(seconds, 0)
	return err == nil && time.Now().Before(until) && hmac.Equal([]byte(session), []byte(t.Session(until)))
}
