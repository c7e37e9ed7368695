package show

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"reflect"
	"time"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

const followInterval = 500 * time.Millisecond

// Screen is where a hub's answers go: tables or JSON to Out, and remarks to Err.
type Screen struct {
	Client   *client.Client
	Out, Err io.Writer
	JSON     bool
}

// listing prints the pages of a list as one table.
type listing[T any] struct {
	Screen
	view  View[T]
	table *terminal.Table
}

func (l *listing[T]) add(page client.Answer[wire.List[T]]) error {
	items := page.Value.Items
	switch {
	case l.JSON:
		JSON(l.Out, page.JSON)
		return nil
	case len(items) == 0:
		return nil
	case l.table == nil:
		l.table = terminal.NewTable(l.Out, l.view.Header...)
	}
	for _, item := range items {
		l.table.Add(l.view.Row(item)...)
	}
	err := l.table.Flush()
	if l.view.Below != nil {
		l.view.Below(l.Out, items)
	}
	return err
}

func (l *listing[T]) end(next *string) {
	switch {
	case l.JSON:
	case next != nil:
		terminal.Say(l.Err, "There is more: add --all, or --cursor %s", Quote(*next))
	case l.table == nil:
		fmt.Fprintln(l.Err, l.view.Empty)
	}
}

// Print prints items that are already at hand.
func (v View[T]) Print(out io.Writer, items []T) error {
	l := listing[T]{Screen: Screen{Out: out}, view: v}
	return l.add(client.Answer[wire.List[T]]{Value: wire.List[T]{Items: items}})
}

// List prints the first page that has anything, or all of them.
func (v View[T]) List(ctx context.Context, s Screen, query url.Values, all bool) error {
	l := listing[T]{Screen: s, view: v}
	for page, err := range client.Pages[T](ctx, s.Client, v.Path, query) {
		if err != nil {
			return err
		}
		if len(page.Value.Items) == 0 && page.Value.Next != nil {
			continue
		}
		if err := l.add(page); err != nil {
			return err
		}
		if !all || page.Value.Next == nil {
			l.end(page.Value.Next)
			break
		}
	}
	return nil
}

// Follow prints a page again whenever it changes, until ctx ends.
func (v View[T]) Follow(ctx context.Context, s Screen, query url.Values) error {
	var shown *[]T
	return s.poll(ctx, func() (bool, error) {
		page, err := client.Get[wire.List[T]](ctx, s.Client, v.Path, query)
		if err != nil || (shown != nil && reflect.DeepEqual(*shown, page.Value.Items)) {
			return false, err
		}
		if shown != nil && !s.JSON {
			terminal.Clear(s.Out)
		}
		shown = &page.Value.Items
		l := listing[T]{Screen: s, view: v}
		defer l.end(nil)
		return false, l.add(page)
	})
}

// Message explains a message. To follow it is to go on telling until it is no longer pending.
func (s Screen) Message(ctx context.Context, number domain.Number, full, follow bool) error {
	told, standing := 0, ""
	return s.poll(ctx, func() (bool, error) {
		answer, err := s.Client.Message(ctx, number)
		if err != nil {
			return false, err
		}
		m := answer.Value
		switch now := Standing(m); {
		case len(m.Events) == told && now == standing:
		case s.JSON:
			JSON(s.Out, answer.JSON)
		case told == 0:
			Explain(s.Out, m, full)
		default:
			fmt.Fprintln(s.Out)
			History(s.Out, m.Events[min(told, len(m.Events)):], full)
			terminal.Say(s.Out, "Message %d is %s", number, now)
		}
		told, standing = len(m.Events), Standing(m)
		return !follow || m.State != domain.Pending, nil
	})
}

// poll looks until it is done or interrupted. Once a look has succeeded, it waits out the hub's absences.
func (s Screen) poll(ctx context.Context, look func() (done bool, err error)) error {
	return s.repeat(ctx, false, look)
}

// repeat is poll for a caller that may have reached the hub already.
func (s Screen) repeat(ctx context.Context, reached bool, look func() (done bool, err error)) error {
	for away := false; ; {
		done, err := look()
		switch {
		case ctx.Err() != nil && reached:
			return nil
		case done, err != nil && (!reached || !client.Unavailable(err)):
			return err
		case err != nil && !away:
			terminal.Say(s.Err, "waiting for the hub: %v", err)
		}
		reached, away = true, err != nil
		_ = client.Sleep(ctx, followInterval) // the next look hears of an interruption
	}
}
