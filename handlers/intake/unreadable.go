package intake

import (
	"crypto/sha256"
	"fmt"
	"net/http"

	"millrace/internal/config"
)

// KeyHeader carries the id of a message whose flow has none.
const KeyHeader = "Idempotency-Key"

// KeptHeaders picks the headers that a flow keeps.
func KeptHeaders(flow *config.Flow, header http.Header) map[string]string {
	return keptHeaders(flow, header)
}

// UnreadableID names a record that cannot be read, by its id and its content. It is part of the stored format.
func UnreadableID(id string, digest [sha256.Size]byte) string {
	return fmt.Sprintf("%s!%x", id, digest[:8])
}
