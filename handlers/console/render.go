package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"sync"
	"time"

	"millrace/handlers/access"
	words "millrace/internal/client/show"
	"millrace/internal/terminal"
)

//go:embed pages/*.html static
var files embed.FS

const (
	noticeCookie = "millrace_notice"
	// refreshHeader marks the script's requests, which must leave a notice to the page that it is meant for.
	refreshHeader = "Millrace-Refresh"
	noticeRunes   = 300
	// badgePatience keeps a database that hangs from holding up the page that says so.
	badgePatience = time.Second
)

// frame is what surrounds a page.
type frame struct {
	Template, Title, Section string
	Status                   int
	Live                     bool // the script keeps it up to date

	Caller   access.Token
	Admitted bool
	Inbox    int
	Notice   string
	Query    string
}

type templateKey struct {
	name     string
	operator bool
}

// templates holds each page twice: with its buttons, and without.
var templates = sync.OnceValue(func() map[templateKey]*template.Template {
	all := map[templateKey]*template.Template{}
	names, _ := fs.Glob(files, "pages/[a-z]*.html") // the pattern is well formed
	for _, operator := range []bool{false, true} {
		shared := template.Must(template.New("").Funcs(template.FuncMap{
			"operator": func() bool { return operator },
			"address":  address, "groupAddress": groupAddress,
			"count": count[int], "count64": count[int64], "plural": counted[int], "sentence": sentence, "tone": tone,
			"ago": ago, "until": until, "moment": moment, "span": span, "millis": millis, "words": words.Event,
		}).ParseFS(files, "pages/_*.html"))
		for _, name := range names {
			all[templateKey{path.Base(name), operator}] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
		}
	}
	return all
})

func show[T any](v *visit, f frame, page T) error {
	f.Caller, f.Admitted = v.caller, v.caller.Has(access.ToRead)
	if f.Admitted {
		ctx, cancel := context.WithTimeout(v.ctx(), badgePatience)
		defer cancel()
		f.Inbox, _ = v.console.service.InboxSize(ctx) // without the database, the page goes without its badge
		f.Notice = v.takeNotice()
	}
	var body bytes.Buffer
	err := templates()[templateKey{f.Template + ".html", v.caller.Has(access.ToOperate)}].ExecuteTemplate(&body, "frame", struct {
		frame
		Page T
	}{f, page})
	if err != nil {
		return fmt.Errorf("render the page %s: %w", f.Template, err)
	}
	v.writer.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.writer.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, _ = v.writer.Write(body.Bytes()) // a browser that has left cannot be told
	return nil
}

// live is the frame of a page that keeps itself up to date.
func live(template, section, title string) frame {
	return frame{Template: template, Section: section, Title: title, Live: true}
}

// tell leaves a notice for the next page. A cookie carries it, so that no link can put words in the hub's mouth.
func (v *visit) tell(notice string) {
	v.setCookie(noticeCookie, url.QueryEscape(terminal.Abridge(notice, noticeRunes)), time.Minute)
}

func (v *visit) takeNotice() string {
	cookie, err := v.request.Cookie(noticeCookie)
	if err != nil || v.request.Header.Get(refreshHeader) != "" {
		return ""
	}
	v.dropCookie(noticeCookie)
	notice, _ := url.QueryUnescape(cookie.Value) // a damaged one is no notice
	return notice
}

func serveStatic(v *visit) error {
	http.ServeFileFS(v.writer, v.request, files, "static/"+v.request.PathValue("file"))
	return nil
}
