package main

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"millrace/internal/client"
	"millrace/internal/client/sender"
)

// documentFlags say how files are to be read, by send and by try alike.
type documentFlags struct {
	contentType string
	headers     []string
}

func (d *documentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&d.contentType, "type", "", "json, ndjson, xml, csv or a content `type` (default: by extension; standard input is ndjson)")
	cmd.Flags().StringArrayVarP(&d.headers, "header", "H", nil, "a header for the flow's keep_headers, as `NAME=VALUE`; may be repeated")
	complete(cmd, "type", choices(slices.Sorted(maps.Keys(sender.Types))))
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
}

func (d *documentFlags) header() (http.Header, error) {
	header := http.Header{}
	for _, setting := range d.headers {
		name, value, ok := strings.Cut(setting, "=")
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, usage("--header takes NAME=VALUE, on one line")
		}
		if strings.EqualFold(name, "Idempotency-Key") {
			return nil, usage("one Idempotency-Key cannot serve several requests: give the flow an `id` instead")
		}
		header.Add(name, value)
	}
	return header, nil
}

func sendCommand() *cobra.Command {
	var (
		h         hubFlags
		documents documentFlags
		s         sender.Sender
	)
	cmd := describe("send FLOW FILE...", "Send documents to a flow",
		"millrace send orders order.json --wait", "millrace send invoices invoices/*.xml", "zcat orders.ndjson.gz | millrace send orders -")
	cmd.Long = "Send documents to a flow, in the order given; - is standard input. NDJSON may be of any size.\n" +
		"It waits out a full flow or an outage, and its own resends never double a message.\n" +
		"It stops at the first document that is refused, and says what has been stored."
	h.register(cmd)
	documents.register(cmd)
	cmd.Flags().BoolVar(&s.Wait, "wait", false, "wait until every message has ended or needs a person")
	cmd.Flags().DurationVar(&s.Patience, "timeout", 5*time.Minute, "how long to wait for room, for the hub to return, or with --wait for the messages")
	cmd.Flags().IntVar(&s.Parallel, "parallel", 1, "send this `many` files at once, if their order of arrival does not matter")
	return h.completing("flows", h.running(cmd, func(ctx context.Context, in invocation) (err error) {
		if s.Parallel < 1 || s.Parallel > client.MaxConnections {
			return usage("--parallel must be from 1 to %d", client.MaxConnections)
		}
		if s.Header, err = documents.header(); err != nil {
			return err
		}
		s.Client, s.Flow = in.Client, in.args[0]
		inputs := make([]sender.Input, len(in.args)-1)
		for i, name := range in.args[1:] {
			if inputs[i], err = sender.FileInput(ctx, name, documents.contentType, cmd.InOrStdin()); err != nil {
				return err
			}
		}
		report := sender.Report{Out: in.Out, Err: in.Err, JSON: in.JSON}
		return report.Run(ctx, &s, inputs)
	}))
}
