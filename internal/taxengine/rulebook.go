package taxengine

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
)

const federalFile = "federal.yaml"

func (s state) file() string { return string(s) + ".yaml" }

// rulebook holds the last valid version of each rule file. Parsed rules are
// never changed, so a calculation keeps one version from start to end.
type rulebook struct {
	folder fs.FS
	log    *slog.Logger

	mu      sync.Mutex
	federal watched[federalRules]
	states  map[state]*watched[stateRules]
}

// watched is one rule file, and what came of reading it last.
type watched[R any] struct {
	name    string
	parse   func(name string, content []byte) (*R, error)
	rules   *R // nil until a valid version has been read
	content []byte
	failure error
}

// refresh reports whether there is news: other rules, or another failure. It
// compares content, because an edit can keep a file's size and time.
func (w *watched[R]) refresh(folder fs.FS) bool {
	content, err := fs.ReadFile(folder, w.name)
	if err != nil {
		news := w.failure == nil || w.failure.Error() != err.Error()
		w.content, w.failure = nil, err
		return news
	}
	if w.content != nil && bytes.Equal(content, w.content) {
		return false
	}
	w.content = content
	rules, err := w.parse(w.name, content)
	if w.failure = err; err == nil {
		w.rules = rules
	}
	return true
}

func (w *watched[R]) absent() bool { return w.rules == nil && errors.Is(w.failure, fs.ErrNotExist) }

func (w *watched[R]) reload(folder fs.FS, log *slog.Logger) {
	switch {
	case !w.refresh(folder) || w.absent():
	case w.failure != nil:
		log.Error("tax rules refused; the last valid ones stay in force", "file", w.name, "error", w.failure)
	default:
		log.Info("tax rules loaded", "file", w.name)
	}
}

func openRulebook(folder fs.FS, lazy bool, log *slog.Logger) (*rulebook, error) {
	book := &rulebook{
		folder: folder, log: log,
		federal: watched[federalRules]{name: federalFile, parse: parseFederalRules},
		states:  map[state]*watched[stateRules]{},
	}
	book.federal.refresh(folder)
	mistakes := []error{checkFileNames(folder), book.federal.failure}
	if !lazy {
		for _, s := range states {
			file := book.watch(s)
			if file.refresh(folder); !file.absent() {
				mistakes = append(mistakes, file.failure)
			}
		}
	}
	return book, errors.Join(mistakes...)
}

// checkFileNames refuses a YAML file that would otherwise be ignored in silence.
func checkFileNames(folder fs.FS) error {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		extension := strings.ToLower(path.Ext(name))
		isYAML := (extension == ".yaml" || extension == ".yml") && !strings.HasPrefix(name, ".")
		known := name == federalFile || slices.ContainsFunc(states, func(s state) bool { return s.file() == name })
		if isYAML && !known {
			return fmt.Errorf("%s: name a rule file %s, or after its state, as in SP.yaml", name, federalFile)
		}
	}
	return nil
}

func (b *rulebook) watch(s state) *watched[stateRules] {
	b.states[s] = &watched[stateRules]{name: s.file(), parse: parseStateRules}
	return b.states[s]
}

func (b *rulebook) reload() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.federal.reload(b.folder, b.log)
	for _, file := range b.states {
		file.reload(b.folder, b.log)
	}
}

// rulesFor needs only the destination: between states, the origin's ICMS is a federal matter.
func (b *rulebook) rulesFor(destination state) (*federalRules, *stateRules, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	file, ok := b.states[destination]
	if !ok {
		file = b.watch(destination)
	}
	if file.rules == nil {
		file.reload(b.folder, b.log)
	}
	switch {
	case file.absent():
		return nil, nil, refuse("destination", "%s has no rules; add %s to the rule folder", destination, file.name)
	case file.rules == nil:
		return nil, nil, newProblem(http.StatusServiceUnavailable, "mend the rules for %s: %v", destination, file.failure)
	}
	return b.federal.rules, file.rules, nil
}

func (b *rulebook) loadedStates() []state {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(states), func(s state) bool {
		return b.states[s] == nil || b.states[s].rules == nil
	})
}
