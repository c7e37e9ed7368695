package export

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"millrace/domain"
	"millrace/internal/document"
)

// cloudEvent follows the JSON format of CloudEvents 1.0. Groups and ids stay in
// its data, because they may hold characters that an attribute may not.
type cloudEvent struct {
	SpecVersion     string    `json:"specversion"`
	ID              string    `json:"id"`
	Source          string    `json:"source"`
	Type            string    `json:"type"`
	Subject         string    `json:"subject,omitempty"`
	Time            time.Time `json:"time"`
	Sequence        string    `json:"sequence"` // padded, since that extension compares as text
	DataContentType string    `json:"datacontenttype"`
	Data            line      `json:"data"`
}

func cloudEventOf(hub string, r domain.Record) cloudEvent {
	event := cloudEvent{
		SpecVersion: "1.0", Source: "urn:uuid:" + hub, Type: "millrace." + string(r.Type), Time: r.Time.UTC(),
		// The position alone would come round again after a backup is restored.
		ID:       fmt.Sprintf("%d-%d", r.Position, r.Time),
		Sequence: fmt.Sprintf("%019d", r.Position), DataContentType: domain.JSONContent, Data: lineOf(r),
	}
	if r.Message != 0 {
		event.Subject = strconv.FormatInt(int64(r.Message), 10)
	}
	return event
}

// Delivery is the body of a request that carries CloudEvents: a batch, or else the one record in structured mode.
func Delivery(hub string, records []domain.Record, batch bool) (contentType string, body []byte, err error) {
	var out bytes.Buffer
	if err := (Encoder{Format: CloudEvents, Hub: hub}).Write(&out, records); err != nil {
		return "", nil, err
	}
	lines := bytes.TrimSuffix(out.Bytes(), []byte("\n"))
	if !batch {
		return document.EventType, lines, nil
	}
	return document.EventBatchType, fmt.Appendf(nil, "[%s]", bytes.ReplaceAll(lines, []byte("\n"), []byte(","))), nil
}
