// Package wire holds the JSON that the hub's API and its clients exchange.
package wire

import "millrace/domain"

// List is one page of a list.
type List[T any] struct {
	Items []T `json:"items"`
	// Position is how far into the log the view had got.
	Position domain.Position `json:"position"`
	// Next is the cursor of the next page, or null on the last.
	Next *string `json:"next"`
}

// Problem is an error, as application/problem+json.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Line is where in the request the fault lies.
	Line int `json:"line,omitempty"`
	// Messages answers for each message of a request that held a conflict.
	Messages []Receipt `json:"messages,omitempty"`

	// The rest tell a waiting caller of its message.
	Number       domain.Number       `json:"number,omitempty"`
	State        domain.MessageState `json:"state,omitempty"`
	Kind         domain.Kind         `json:"kind,omitempty"`
	Step         string              `json:"step,omitempty"`
	Reply        *Content            `json:"reply,omitempty"`
	Compensating *bool               `json:"compensating,omitempty"`
}

func (p *Problem) Error() string { return p.Detail }
