package console

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"millrace/domain"
	"millrace/handlers/intake"
	"millrace/handlers/operations"
	"millrace/internal/wire"
)

const diffContext = 3

type editPage struct {
	*wire.MessageDetail
	Text, Reason, Seen string
	Effects            []effect
	Diff               []diffLine
	Reviewed           string // names the text that the diff is of
	Refusal            string
	Unreadable         bool // so it is no message yet
}

// effect is what a retry means for one step.
type effect struct {
	Step, Words string
	Colour      colour
}

type diffLine struct {
	Class, Sign, Text string
}

// editable reports whether the hub would take an edit. It takes none while a step's outcome is open.
func editable(m *wire.MessageDetail) bool {
	kind, document := kindOf(m), documentOf(m)
	return kind != "" && kind != domain.KindInDoubt && kind != domain.KindCleanup && len(document.Body) > 0 && document.ContentType != intake.WholeFile
}

func (c *Console) editPageOf(v *visit) (editPage, error) {
	m, err := c.messageOf(v)
	if err != nil {
		return editPage{}, err
	}
	steps, err := c.service.Steps(v.ctx(), m.Number)
	page := editPage{MessageDetail: m, Text: typed(textOf(documentOf(m)).Text), Seen: seenOf(m), Unreadable: kindOf(m) == domain.KindUnreadable}
	for _, step := range steps {
		page.Effects = append(page.Effects, effectOn(step))
	}
	return page, err
}

func effectOn(step operations.StepStanding) effect {
	switch step.Status {
	case domain.Undone:
		return effect{step.Name, "was undone when the message failed, and is redone with the edited document", busy}
	case domain.Done:
		return effect{step.Name, "stays in effect with the old document: it is neither undone nor run again", warn}
	case domain.Unknown, domain.Unaccepted, domain.Partial:
		return effect{step.Name, "may be in effect with the old document, is not undone, and runs again under a new key", bad}
	case domain.Skipped:
		return effect{step.Name, "was skipped, and has nothing to undo", plain}
	default:
		return effect{step.Name, "is not in effect, and runs with the edited document", busy}
	}
}

// typed undoes what browsers do to the line ends of a text area.
func typed(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func (v *visit) showEditor(page editPage, status int) error {
	return show(v, frame{Template: "edit", Section: "Inbox", Title: fmt.Sprint("Edit message ", page.Number), Status: status}, page)
}

func (c *Console) editor(v *visit) error {
	page, err := c.editPageOf(v)
	switch {
	case err != nil:
		return err
	case !editable(page.MessageDetail):
		return refuse(http.StatusConflict, "message %d cannot be edited: that takes one UTF-8 document in the inbox, with no step in doubt or left to undo", page.Number)
	default:
		return v.showEditor(page, http.StatusOK)
	}
}

// edit retries with a text only once its diff has been shown. Whatever goes wrong, the text comes back.
func (c *Console) edit(v *visit) error {
	page, err := c.editPageOf(v)
	if err != nil {
		return err
	}
	before := page.Text
	page.Text, page.Reason = typed(v.value("document")), v.value("reason")
	replacement := replacementOf(documentOf(page.MessageDetail), page.Text)
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(page.Text)))
	switch err = c.service.CheckEdit(v.ctx(), page.Number, replacement); {
	case err != nil:
	case page.Text == before || string(replacement) == "null":
		err = domain.Unclear("nothing has been changed: edit the document, or go back and retry it as it is")
	case v.value("reviewed") == digest:
		retry := onMessage(c, c.service.Retry, func(v *visit) (wire.Retry, error) { return wire.Retry{Action: v.reason(), Body: replacement}, nil })
		var done outcome
		if done, err = retry(v); err == nil {
			v.tell(done.notice)
			return v.goTo(done.to)
		}
	default:
		if page.Diff, err = diff(before, page.Text); err == nil {
			page.Reviewed, page.Seen = digest, v.value("seen")
			return v.showEditor(page, http.StatusOK)
		}
	}
	p := v.problem(err)
	page.Refusal = p.Detail
	return v.showEditor(page, p.Status)
}

// replacementOf puts a text as the API takes it: JSON as it is, any other as a string.
func replacementOf(document wire.Content, text string) json.RawMessage {
	if mediaType, _, _ := mime.ParseMediaType(document.ContentType); mediaType != "" && !strings.HasSuffix(mediaType, "json") {
		quoted, _ := json.Marshal(text) // a string always encodes
		return quoted
	}
	return json.RawMessage(text)
}

func diff(before, after string) (lines []diffLine, err error) {
	before, after = before+"\n", after+"\n"
	unified, err := udiff.ToUnifiedDiff("", "", before, udiff.Lines(before, after), diffContext)
	if err != nil {
		return nil, fmt.Errorf("compare the documents: %w", err)
	}
	looks := map[udiff.OpKind]diffLine{udiff.Delete: {Class: "gone", Sign: "−"}, udiff.Insert: {Class: "new", Sign: "+"}, udiff.Equal: {Sign: " "}}
	for _, hunk := range unified.Hunks {
		lines = append(lines, diffLine{Class: "hunk", Text: fmt.Sprint("from line ", hunk.FromLine)})
		for _, changed := range hunk.Lines {
			shown := looks[changed.Kind]
			shown.Text = strings.TrimSuffix(changed.Content, "\n")
			lines = append(lines, shown)
		}
	}
	return lines, nil
}
