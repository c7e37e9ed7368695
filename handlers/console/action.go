package console

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"millrace/domain"
	"millrace/internal/wire"
)

// action is something that a form posts. One that can ask has a page at the same address.
type action struct {
	path string
	ask  func(*visit) (question, error)
	do   func(*visit) (outcome, error)
}

// question is put before an action that is destructive, or needs a value.
type question struct {
	Title, Subject, Quote, Consequence string
	Button, Back                       string
	Destructive                        bool
	Fields                             []field
	Seen                               string // see [seenOf]

	Address, Reason, Refusal string
}

type field struct {
	Name, Label, Value string
	Numeric, Long      bool
	Choices            []choice
}

type choice struct{ Value, Label string }

// outcome says what was done, and which page shows it.
type outcome struct{ notice, to string }

func (a action) confirm(v *visit) error {
	q, err := a.ask(v)
	if err != nil {
		return err
	}
	return v.ask(q, http.StatusOK)
}

func (v *visit) ask(q question, status int) error {
	q.Address = v.request.URL.RequestURI()
	return show(v, frame{Template: "question", Title: q.Title, Status: status}, q)
}

func (a action) carryOut(v *visit) error {
	done, err := a.do(v)
	if err != nil {
		return a.askAgain(v, err)
	}
	if done.notice != "" {
		v.tell(done.notice)
	}
	return v.goTo(done.to)
}

// askAgain shows a refusal beside what was typed, while the question still stands.
func (a action) askAgain(v *visit, refusal error) error {
	if a.ask == nil {
		return refusal
	}
	q, err := a.ask(v)
	if err != nil {
		return refusal
	}
	p := v.problem(refusal)
	q.Refusal, q.Reason = p.Detail, v.value("reason")
	for i := range q.Fields {
		q.Fields[i].Value = cmp.Or(v.value(q.Fields[i].Name), q.Fields[i].Value)
	}
	return v.ask(q, p.Status)
}

func (v *visit) reason() wire.Action {
	return wire.Action{Reason: strings.TrimSpace(v.value("reason"))}
}

func (v *visit) positive(name string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(v.value(name)))
	if err != nil || n < 1 {
		return 0, domain.Unclear(name + " must be a whole number, 1 or more")
	}
	return n, nil
}
