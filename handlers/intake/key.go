package intake

import (
	"strconv"
	"strings"
)

// KeyHeader carries the id of a message whose flow has none.
const KeyHeader = "Idempotency-Key"

// keyedID makes an id from the Idempotency-Key header, if there is one. The
// first message has the key itself, so that a resend in another form still matches.
func (r *reader) keyedID() (string, error) {
	key := r.request.Header.Get(KeyHeader)
	if key == "" {
		return "", nil
	}
	if problem := checkName(key); problem != "" {
		return "", &InvalidError{Detail: "the Idempotency-Key header " + problem}
	}
	return withPlace(key, r.count), nil
}

// withPlace makes the id of one of several messages that share a key, counted from 1.
func withPlace(key string, place int) string {
	if place > 1 || endsLikeAPlace(key) {
		key += "#" + strconv.Itoa(place)
	}
	return key
}

// endsLikeAPlace reports whether a key could pass for a later message of another key's request.
func endsLikeAPlace(key string) bool {
	stem := strings.TrimRight(key, "0123456789")
	return stem != key && strings.HasSuffix(stem, "#")
}
