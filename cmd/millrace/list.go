package main

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/internal/client/show"
)

// filter is a flag that is also a parameter of the API.
type filter struct {
	name, usage string
	offer       cobra.CompletionFunc
}

func (h *hubFlags) flowFilter() filter { return filter{"flow", "only this `flow`", h.names("flows")} }

var groupFilter = filter{"group", "only this `group`", cobra.NoFileCompletions}

var asOfFilter = filter{"as-of", "as it stood at this `moment`: a position, or a time such as 2027-01-31T12:00:00Z", cobra.NoFileCompletions}

func oneOf[T ~string](name string, values []T) filter {
	return filter{name, "only this `" + name + "`: " + strings.Join(texts(values), ", "), choices(values)}
}

// registerFilters returns a function that gives the filters that were set.
func registerFilters(cmd *cobra.Command, filters []filter) func() url.Values {
	for _, f := range filters {
		cmd.Flags().String(f.name, "", f.usage)
		complete(cmd, f.name, f.offer)
	}
	return func() url.Values {
		query := url.Values{}
		for _, f := range filters {
			if value := cmd.Flag(f.name).Value.String(); value != "" {
				query.Set(strings.ReplaceAll(f.name, "-", "_"), value)
			}
		}
		return query
	}
}

// lister is a view of any of the hub's lists.
type lister interface {
	List(ctx context.Context, s show.Screen, query url.Values, all bool) error
	Follow(ctx context.Context, s show.Screen, query url.Values) error
}

// listing makes a command print a list.
func (h *hubFlags) listing(cmd *cobra.Command, view lister, filters ...filter) *cobra.Command {
	var (
		limit       int
		all, follow bool
	)
	given := registerFilters(cmd, append(filters, filter{"cursor", "start at this `cursor`, from the page before", cobra.NoFileCompletions}))
	cmd.Flags().IntVar(&limit, "limit", 100, "at most this `many`, up to 1000")
	cmd.Flags().BoolVar(&all, "all", false, "print every page")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing as things change, until interrupted")
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		query := given()
		if !all || cmd.Flags().Changed("limit") {
			query.Set("limit", strconv.Itoa(limit))
		}
		switch {
		case limit < 1 || limit > client.MaxPage:
			return usage("--limit must be from 1 to %d; --all prints every page", client.MaxPage)
		case all && follow:
			return usage("--all and --follow cannot be used together")
		case cmd.Flags().Changed(asOfFilter.name) && !query.Has("as_of"):
			return usage("--as-of is empty: give a position or a time")
		case follow && query.Has("as_of"):
			return usage("--as-of and --follow cannot be used together: the past does not change")
		case follow:
			return view.Follow(ctx, in.Screen, query)
		default:
			return view.List(ctx, in.Screen, query, all)
		}
	})
}

// family makes the command that lists something. Its subcommands act on it, and `list` is the command itself.
func (h *hubFlags) family(cmd *cobra.Command, view lister, filters ...filter) *cobra.Command {
	h.register(cmd)
	list := h.listing(describe("list", cmd.Short), view, filters...)
	list.Hidden = true
	cmd.AddCommand(list)
	return h.listing(cmd, view, filters...)
}
