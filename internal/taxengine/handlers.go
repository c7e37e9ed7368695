package taxengine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
)

const (
	maxBodyBytes = 1 << 20
	defaultPage  = 100
	maxPage      = 1000
)

func (e *Engine) routes() http.Handler {
	mux := http.NewServeMux()
	handle(mux, http.MethodGet, "/{$}", e.describe)
	handle(mux, http.MethodGet, "/healthz", healthy)
	handle(mux, http.MethodPost, "/calculate", e.calculate)
	handle(mux, http.MethodPost, "/cancel", e.cancel)
	handle(mux, http.MethodGet, "/documents", e.listDocuments)
	handle(mux, http.MethodGet, "/documents/{key}", e.showDocument)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeProblem(w, newProblem(http.StatusNotFound, "there is no such path; GET / lists them"))
	})
	return http.NewCrossOriginProtection().Handler(mux)
}

func handle[Reply any](mux *http.ServeMux, method, path string, answer func(*http.Request) (Reply, error)) {
	mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
		// Not http.MaxBytesHandler: it routes a copy of the request, and a tracer around it would not learn the route.
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		reply, err := answer(r)
		if err != nil {
			writeProblem(w, err)
			return
		}
		writeJSON(w, http.StatusOK, "application/json", reply)
	})
	mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Allow", method)
		writeProblem(w, newProblem(http.StatusMethodNotAllowed, "use %s on this path", method))
	})
}

func writeProblem(w http.ResponseWriter, err error) {
	p, ok := errors.AsType[*problem](err)
	if !ok {
		p = newProblem(http.StatusInternalServerError, "%v", err)
	}
	writeJSON(w, p.Status, "application/problem+json", p)
}

func writeJSON(w http.ResponseWriter, status int, contentType string, reply any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply) // It fails only when the caller has gone.
}

func readJSON(r *http.Request) (json.RawMessage, error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, newProblem(http.StatusRequestEntityTooLarge, "the body is over %d bytes; split the document", maxBodyBytes)
	}
	var value json.RawMessage
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(body, byteOrderMark), &value)
	}
	if err != nil {
		return nil, newProblem(http.StatusBadRequest, "the body must be JSON: %v", err)
	}
	return value, nil
}

type description struct {
	Notice       string   `json:"notice"`
	Paths        []string `json:"paths"`
	LoadedStates []state  `json:"loaded_states"`
}

func (e *Engine) describe(*http.Request) (description, error) {
	return description{
		Notice:       Notice,
		Paths:        []string{"POST /calculate", "POST /cancel", "GET /documents", "GET /documents/{key}", "GET /healthz"},
		LoadedStates: e.rules.loadedStates(),
	}, nil
}

func healthy(*http.Request) (map[string]string, error) { return map[string]string{"status": "ok"}, nil }

func (e *Engine) calculate(r *http.Request) (document, error) {
	body, err := readJSON(r)
	if err != nil {
		return document{}, err
	}
	asked, err := parseRequest(body)
	if err != nil {
		return document{}, err
	}
	if asked.Document == "" {
		if err := asked.Document.UnmarshalText([]byte(r.Header.Get("Idempotency-Key"))); err != nil {
			return document{}, refuse("document", "is required, here or as the Idempotency-Key header, and %v", err)
		}
	}
	return e.answer(asked)
}

// cancel ignores Idempotency-Key: on a compensation that is the key of the undo, not of the document.
func (e *Engine) cancel(r *http.Request) (summary, error) {
	body, err := readJSON(r)
	if err != nil {
		return summary{}, err
	}
	var key name
	if err := (fields{"document": scalar(&key)}).read("", body); err != nil {
		return summary{}, err
	}
	if key == "" {
		return summary{}, refuse("document", "is required: the key of the document to cancel")
	}
	return e.documents.cancel(key)
}

func (e *Engine) showDocument(r *http.Request) (document, error) {
	key := name(r.PathValue("key"))
	d, ok := e.documents.get(key)
	if !ok {
		return document{}, unknownDocument(key)
	}
	return d, nil
}

func (e *Engine) listDocuments(r *http.Request) (page, error) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return page{}, refuse("limit", "must be a whole number from 1 to %d", maxPage)
	}
	cursor, err := strconv.Atoi(cmp.Or(query.Get("cursor"), "0"))
	if err != nil || cursor < 0 {
		return page{}, refuse("cursor", "must be the next of an earlier page")
	}
	return e.documents.list(cursor, limit), nil
}
