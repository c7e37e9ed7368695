package show

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/url"

	"millrace/internal/client"
	"millrace/internal/wire"
)

// recentEvents is how far back following the log starts, unless it is told where.
const recentEvents = 20

// Subscriptions is the list of subscriptions.
var Subscriptions = View[wire.Subscription]{
	Path: client.Path("subscriptions"), Empty: "No subscriptions are configured.",
	Header: []string{"NAME", "BACKEND", "STATE", "POSITION", "BEHIND", "CAUSE"},
	Row: func(s wire.Subscription) []string {
		return []string{s.Name, s.Backend, string(s.State), fmt.Sprint(s.Position), fmt.Sprint(s.Behind), s.Cause}
	},
	Below: func(out io.Writer, subscriptions []wire.Subscription) {
		notes(out, subscriptions, func(s wire.Subscription) (string, string) { return "Fix for " + s.Name, s.Fix })
	},
}

// FollowEvents prints each event once, as it happens, until ctx ends. As JSON, each is a line.
func FollowEvents(ctx context.Context, s Screen, filter url.Values) error {
	query, l := maps.Clone(filter), listing[wire.Event]{Screen: s, view: Events}
	// This also finds a hub that is away, or a filter that is wrong, before any waiting.
	query.Set("limit", "1")
	first, err := client.Get[wire.List[wire.Event]](ctx, s.Client, Events.Path, query)
	switch {
	case err != nil:
		return err
	case query.Has("cursor"):
		query.Set("after", query.Get("cursor"))
	case !query.Has("after") && !query.Has("since") && !query.Has("message"):
		query.Set("after", fmt.Sprint(max(first.Value.Position-recentEvents, 0)))
	}
	query.Del("limit")
	query.Del("cursor")
	show := func(events []client.Answer[wire.Event]) error {
		var page client.Answer[wire.List[wire.Event]]
		for _, e := range events {
			query.Set("after", fmt.Sprint(e.Value.Position))
			if s.JSON {
				JSON(s.Out, e.JSON)
			} else {
				page.Value.Items = append(page.Value.Items, e.Value)
			}
		}
		if page.Value.Items == nil {
			return nil
		}
		return l.add(page)
	}
	return s.repeat(ctx, true, func() (bool, error) { return false, s.Client.Follow(ctx, query, show) })
}
