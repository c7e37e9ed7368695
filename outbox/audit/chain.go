// Package audit seals the log with a hash chain and verifies it, and holds the
// only two ways in which anything leaves the log: erasure and archiving.
package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"millrace/domain"
)

// Hash is a SHA-256.
type Hash [sha256.Size]byte

// markBytes is how much of each event's digest a seal keeps. Marks only locate a change; the chain proves it.
const markBytes = 4

// Link is the chain's value at a position. It follows from the events alone,
// wherever the seals happen to fall. The zero Link comes before the first event.
type Link struct {
	Position domain.Position
	Hash     Hash
}

func (l Link) String() string { return fmt.Sprintf("%d:%x", l.Position, l.Hash) }

// ParseLink reads what [Link.String] wrote.
func ParseLink(text string) (Link, error) {
	number, digits, _ := strings.Cut(strings.TrimSpace(text), ":")
	position, badNumber := strconv.ParseInt(number, 10, 64)
	hash, badDigits := hex.DecodeString(digits)
	if badNumber != nil || badDigits != nil || position < 0 || len(hash) != len(Hash{}) {
		return Link{}, fmt.Errorf("%q is not a head: give POSITION:HASH, as verify printed it", text)
	}
	return Link{domain.Position(position), Hash(hash)}, nil
}

// extend moves the link over the next event.
func (l *Link) extend(digest *Hash) {
	var pair [2 * sha256.Size]byte
	copy(pair[copy(pair[:], l.Hash[:]):], digest[:])
	l.Position, l.Hash = l.Position+1, sha256.Sum256(pair[:])
}

// digester digests events, reusing one buffer.
type digester struct{ buffer []byte }

// digest covers every column; content only through digests, so that erasing it changes nothing.
func (d *digester) digest(r *record) Hash {
	data, headers := withoutHeaders(r.Type, r.Data)
	b := appendFields(d.buffer[:0], r.Position, r.Time, r.Message, r.Version, r.Type, r.Flow, r.Group, r.ID, r.Actor, data)
	d.buffer = appendDigest(appendDigest(b, r.Body, r.bodyDigest), headers, r.headersDigest)
	return sha256.Sum256(d.buffer)
}

// appendFields writes each field's length, or -1 for nil, and then its bytes.
func appendFields(b []byte, fields ...[]byte) []byte {
	for _, field := range fields {
		length := int32(len(field))
		if field == nil {
			length = -1
		}
		b = append(binary.BigEndian.AppendUint32(b, uint32(length)), field...)
	}
	return b
}

// appendDigest prefers the content itself, so that a stored digest cannot vouch for something put in its place.
func appendDigest(b, content, stored []byte) []byte {
	if content == nil {
		return appendFields(b, stored)
	}
	digest := sha256.Sum256(content)
	return appendFields(b, digest[:])
}

const noHeaders = "{}"

// withoutHeaders cuts a message's kept headers out of an event's data, and leaves an empty object in their place.
func withoutHeaders(eventType, data []byte) (rest, headers []byte) {
	var path string
	switch string(eventType) {
	case "message.accepted", "message.conflict", "message.unreadable":
		path = "headers"
	case "message.cancelling":
		path = "completed.headers"
	}
	if path == "" || !bytes.Contains(data, []byte(`"headers":{"`)) {
		return data, nil
	}
	found := gjson.GetBytes(data, path)
	if !found.IsObject() || found.Raw == noHeaders {
		return data, nil
	}
	start, end := found.Index, found.Index+len(found.Raw)
	return bytes.Join([][]byte{data[:start], data[end:]}, []byte(noHeaders)), data[start:end]
}
