package console

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	xmessage "golang.org/x/text/message"
)

var english = xmessage.NewPrinter(language.English)

func count[N int | int64](n N) string { return english.Sprintf("%d", n) }

func counted[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return count(n) + " " + many
}

// sentence gives one of the hub's phrases its capital.
func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// moment is in UTC, as times are in the hub's own sentences.
func moment(t time.Time) string { return t.UTC().Format(time.DateTime) }

func ago(t time.Time) string {
	if since := time.Since(t); since >= time.Second {
		return roughly(since) + " ago"
	}
	return "just now"
}

func until(t time.Time) string {
	if left := time.Until(t); left >= time.Second {
		return "in " + roughly(left)
	}
	return "is due"
}

func roughly(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

func span(d time.Duration) string {
	switch {
	case d <= 0:
		return "0 ms"
	case d < 100*time.Microsecond:
		return "<0.1 ms"
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", d.Seconds())
	default:
		return roughly(d)
	}
}

func millis(ms float64) string { return span(time.Duration(ms * float64(time.Millisecond))) }

// colour is a class of the stylesheet.
type colour string

const (
	good  colour = "good"
	bad   colour = "bad"
	warn  colour = "warn"
	busy  colour = "busy"
	plain colour = "plain"
)

// tone colours a state of anything, or a type of event by its last word.
func tone(state string) colour {
	switch state[strings.LastIndex(state, ".")+1:] {
	case "active", "completed", "resolved", "succeeded", "resumed", "done":
		return good
	case "failed", "blocked", "halted", "gap_opened", "conflict", "unreadable", "late", "lapsed":
		return bad
	case "suspended", "paused", "waiting", "retrying", "probe_failed", "parked", "unknown", "unaccepted", "partial", "outdated":
		return warn
	case "pending", "running", "retried", "starting", "stopping":
		return busy
	default:
		return plain
	}
}
