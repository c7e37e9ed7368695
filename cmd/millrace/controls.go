package main

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/client/show"
	"millrace/internal/wire"
)

func groupsCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("groups", "List groups; skip a gap, pause, resume or reset one", "millrace groups --state blocked"),
		show.Groups, h.flowFilter(), groupFilter, oneOf("state", domain.GroupStates()), asOfFilter)
	group := func(args []string) (string, error) { return client.Path("flows", args[0], "groups", args[1]), nil }
	reset := func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		next, _ := json.Marshal(in.args[2]) // a string always encodes
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPost, client.Path("flows", in.args[0], "groups", in.args[1], "reset"), wire.Reset{Action: why, Next: next})
	}
	for _, action := range []*cobra.Command{
		h.posting(describe("skip FLOW GROUP", "Stop waiting for the numbers missing below the lowest parked one", `millrace groups skip orders Lucia --reason "order 4 was voided"`), group),
		h.posting(describe("pause FLOW GROUP", "Stop a group's calls", "millrace groups pause orders Lucia"), group),
		h.posting(describe("resume FLOW GROUP", "Let a paused group go on", "millrace groups resume orders Lucia"), group),
		h.acting(describe("reset FLOW GROUP NEXT", "Set the sequence value that a group expects", `millrace groups reset orders Lucia 1 --reason "the till was replaced"`), reset),
	} {
		cmd.AddCommand(h.completing("flows", action))
	}
	return cmd
}

func backendsCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("backends", "List backends; suspend or resume one", "millrace backends --follow"), show.Backends, asOfFilter)
	for _, action := range []*cobra.Command{
		describe("suspend NAME", "Stop calling a backend until it is resumed; its messages wait", `millrace backends suspend erp --reason "upgrade tonight"`),
		describe("resume NAME", "Call a suspended or halted backend again", "millrace backends resume erp"),
	} {
		cmd.AddCommand(h.completing("backends", h.posting(action, named("backends"))))
	}
	return cmd
}

func poolsCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("pools", "Show where the workers' time goes; resize a pool", "millrace pools --follow"), show.Pools)
	resize := func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		workers, err := strconv.Atoi(in.args[1])
		if err != nil || workers < 1 {
			return acted{}, usage("WORKERS must be a whole number from 1; to stop calls, pause the flow")
		}
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPatch, client.Path("pools", in.args[0]), wire.Resize{Action: why, Workers: workers})
	}
	cmd.AddCommand(h.completing("pools", h.acting(describe("resize NAME WORKERS", "Set a pool's workers until the next reload", "millrace pools resize default 128"), resize)))
	return cmd
}

func flowsCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("flows", "List flows with their counts; pause, resume or tune one", "millrace flows --follow"), show.Flows)
	for _, action := range []*cobra.Command{
		h.posting(describe("pause FLOW", "Stop a flow's calls; it still accepts messages", `millrace flows pause orders --reason "stocktaking"`), named("flows")),
		h.posting(describe("resume FLOW", "Let a paused flow go on", "millrace flows resume orders"), named("flows")),
		tuneCommand(h),
	} {
		cmd.AddCommand(h.completing("flows", action))
	}
	return cmd
}

func tuneCommand(h *hubFlags) *cobra.Command {
	cmd := describe("tune FLOW", "Set a flow's window or max_groups until the next reload", "millrace flows tune invoices --window 10s --max-groups 5")
	window := cmd.Flags().String("window", "", "how long messages are parked, as a `duration` such as 10s")
	maxGroups := cmd.Flags().Int("max-groups", 0, "how `many` groups run at once; 0 is no limit")
	return h.acting(cmd, func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		tune := wire.Tune{Action: why, Window: *window}
		if cmd.Flags().Changed("max-groups") {
			tune.MaxGroups = maxGroups
		} else if *window == "" {
			return acted{}, usage("say what to change, with --window or --max-groups")
		}
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPatch, client.Path("flows", in.args[0]), tune)
	})
}

// eventLog is followed by adding to it, where other lists are printed anew.
type eventLog struct{ show.View[wire.Event] }

func (eventLog) Follow(ctx context.Context, s show.Screen, query url.Values) error {
	return show.FollowEvents(ctx, s, query)
}

func eventsCommand() *cobra.Command {
	h := new(hubFlags)
	return h.family(describe("events", "Read or follow the log",
		"millrace events --follow   # from the last 20 on", "millrace events --after 1200 --type message.failed,backend.suspended"),
		eventLog{show.Events},
		h.eventFilters()...)
}
