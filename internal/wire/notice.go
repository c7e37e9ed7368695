package wire

import (
	"time"

	"millrace/domain"
)

// NoticeType says what a notice is about.
type NoticeType string

// The types of notice.
const (
	NoticeDigest    NoticeType = "digest"
	NoticeSuspended NoticeType = "suspended"
	NoticeHalted    NoticeType = "halted"
	NoticeRecovered NoticeType = "recovered"
)

// Notice is what a webhook of `notify` receives.
type Notice struct {
	Type NoticeType `json:"type"`
	Time time.Time  `json:"time"`
	// Text is the gist in one line. It quotes nothing that a sender or backend wrote.
	Text    string `json:"text"`
	Backend string `json:"backend,omitempty"`
	Flow    string `json:"flow,omitempty"`
	Source  string `json:"source,omitempty"`

	Cause     string    `json:"cause,omitempty"`
	Fix       string    `json:"fix,omitempty"`
	Actor     string    `json:"actor,omitempty"`
	AwaySince time.Time `json:"away_since,omitzero"`
	Untold    int       `json:"untold,omitempty"` // earlier changes that got no notice

	Count   int           `json:"count,omitempty"` // of new inbox entries, listed or not
	Causes  []NoticeCause `json:"causes,omitempty"`
	Entries []NoticeEntry `json:"entries,omitempty"`
	Stuck   []NoticeStuck `json:"stuck,omitempty"`
}

// NoticeCause counts the entries of a digest that have one cause.
type NoticeCause struct {
	Kind    domain.Kind `json:"kind"`
	Flow    string      `json:"flow"`
	Step    string      `json:"step,omitempty"`
	Cause   string      `json:"cause"`
	Fix     string      `json:"fix"`
	Runbook string      `json:"runbook,omitempty"`
	Count   int         `json:"count"`
}

// NoticeMessage names a message, or for a gap only its group.
type NoticeMessage struct {
	Number domain.Number `json:"number,omitempty"`
	Flow   string        `json:"flow"`
	Group  string        `json:"group,omitempty"`
	ID     string        `json:"id,omitempty"`
	Since  time.Time     `json:"since,omitzero"`
}

// NoticeEntry is an inbox entry as it was opened.
type NoticeEntry struct {
	NoticeMessage
	Kind  domain.Kind `json:"kind"`
	Step  string      `json:"step,omitempty"`
	Cause string      `json:"cause"`
	Place string      `json:"place,omitempty"` // of a record that cannot be read
	Quote string      `json:"quote,omitempty"` // the reply or error behind it
}

// NoticeStuck is a flow's messages that have been pending too long.
type NoticeStuck struct {
	Flow   string          `json:"flow"`
	Count  int             `json:"count"`
	Oldest []NoticeMessage `json:"oldest"`
}
