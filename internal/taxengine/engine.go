// Package taxengine is a reference calculator for the taxes on Brazilian
// goods, served over HTTP. It is for trying flows, not for filing taxes.
package taxengine

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"time"
)

// Notice says what the engine is for.
const Notice = "This is a reference tax engine for trying flows. Its bundled rules are examples: do not invoice or file with it."

const reloadInterval = time.Second

//go:embed rules/*.yaml
var bundled embed.FS

// Options configure an Engine. The zero value uses the bundled example rules and logs nothing.
type Options struct {
	// Rules holds federal.yaml, and a file such as SP.yaml for each destination state.
	Rules fs.FS
	// Lazy reads a state's rules when a request first needs them.
	Lazy bool
	// Log hears of rule files that are loaded or refused.
	Log *slog.Logger
	// Now dates a request that has no date.
	Now func() time.Time
}

// Engine is the tax engine's http.Handler. It starts no goroutine.
type Engine struct {
	http.Handler
	rules     *rulebook
	documents *store
	now       func() time.Time
}

// New reads the rules. Its error names the file and line of a mistake in them.
func New(options Options) (*Engine, error) {
	if options.Rules == nil {
		var err error
		if options.Rules, err = fs.Sub(bundled, "rules"); err != nil {
			return nil, fmt.Errorf("open the bundled tax rules: %w", err)
		}
	}
	if options.Now == nil {
		options.Now = time.Now
	}
	rules, err := openRulebook(options.Rules, options.Lazy, cmp.Or(options.Log, slog.New(slog.DiscardHandler)))
	if err != nil {
		return nil, fmt.Errorf("load tax rules: %w", err)
	}
	e := &Engine{rules: rules, documents: newStore(storeBytes), now: options.Now}
	e.Handler = e.routes()
	return e, nil
}

// Watch takes up changed rule files until ctx is done. An invalid file is
// logged once, and its last valid version stays in force.
func (e *Engine) Watch(ctx context.Context) {
	ticker := time.NewTicker(reloadInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			e.rules.reload()
		}
	}
}

// answer looks in the store first, so a repeat is unaffected by rules that changed since.
func (e *Engine) answer(r *request) (document, error) {
	asked, err := r.fingerprint()
	if err != nil {
		return document{}, err
	}
	d, ok := e.documents.get(r.Document)
	if !ok {
		if d, err = e.newDocument(r); err != nil {
			return document{}, err
		}
		d.request = asked
		d = e.documents.add(d)
	}
	if d.request != asked {
		return document{}, newProblem(http.StatusConflict, "document %q is stored with other content; use a new key", r.Document)
	}
	return d, nil
}

func (e *Engine) newDocument(r *request) (document, error) {
	federal, destination, err := e.rules.rulesFor(r.Destination)
	if err != nil {
		return document{}, err
	}
	date := cmp.Or(r.Date, dayOf(e.now()))
	c, err := sale{request: r, date: date, federal: federal, destination: destination}.calculate()
	if err != nil {
		return document{}, err
	}
	d := document{summary: summary{
		Document: r.Document, Status: active, Date: date, Origin: r.Origin, Destination: r.Destination, Total: c.total,
	}}
	if d.Totals, err = json.Marshal(c.totals); err != nil {
		return document{}, err
	}
	d.Items, err = json.Marshal(c.items)
	return d, err
}
