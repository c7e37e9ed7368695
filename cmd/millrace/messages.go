package main

import (
	"context"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/client/sender"
	"millrace/internal/client/show"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

func messagesCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := h.family(describe("messages", "List messages; retry, discard, resolve or cancel one",
		"millrace messages --flow orders --state pending", "millrace messages --id 1042"),
		show.Messages, h.flowFilter(), groupFilter, filter{"id", "only this `id`", cobra.NoFileCompletions}, oneOf("state", domain.MessageStates()),
		filter{"trace-id", "only this `trace`: its id, or a whole traceparent", cobra.NoFileCompletions})
	cmd.AddCommand(
		retryCommand(h), resolveCommand(h), documentCommand(h),
		h.posting(describe("discard NUMBER", "Give up a message in the inbox; its group goes on",
			`millrace messages discard 17 --reason "a test order"`), messagePath),
		h.posting(describe("cancel NUMBER", "Undo a pending or completed message",
			`millrace messages cancel 17 --reason "the customer withdrew it"`), messagePath),
	)
	return cmd
}

func messagePath(args []string) (string, error) {
	number, err := numberOf(args[0])
	return client.MessagePath(number), err
}

// readFile reads a file that a flag names, or standard input.
func readFile(cmd *cobra.Command, name string) ([]byte, error) {
	input, err := sender.FileInput(cmd.Context(), name, "application/octet-stream", cmd.InOrStdin())
	if err != nil {
		return nil, err
	}
	return input.Whole()
}

func retryCommand(h *hubFlags) *cobra.Command {
	cmd := describe("retry NUMBER", "Run a message in the inbox again, as it is or edited",
		"millrace messages retry 17", "millrace messages document 17 > order.json", `millrace messages retry 17 --body order.json --reason "wrong product code"`)
	file := cmd.Flags().String("body", "", "`file` with the document to run instead (- for standard input); the original stays in the log")
	return h.acting(cmd, func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		number, err := numberOf(in.args[0])
		if err != nil {
			return acted{}, err
		}
		if *file == "" {
			return client.Act[wire.Acted](ctx, in.Client, http.MethodPost, client.MessagePath(number, "retry"), why)
		}
		replacement, err := readFile(cmd, *file)
		if err != nil {
			return acted{}, err
		}
		return in.Client.Edit(ctx, number, replacement, why)
	})
}

func resolveCommand(h *hubFlags) *cobra.Command {
	cmd := describe("resolve NUMBER", "Record that a message was finished by hand, or what became of a step in doubt",
		`millrace messages resolve 17 --reason "typed into the ERP"`, "millrace messages resolve 18 --happened yes --reply reply.json")
	happened := cmd.Flags().String("happened", "", "for a step in doubt: did it take effect, `yes|no`")
	file := cmd.Flags().String("reply", "", "JSON `file` with the reply of a step that happened, for later steps to read")
	complete(cmd, "happened", choices([]string{"yes", "no"}))
	return h.acting(cmd, func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		path, err := messagePath(in.args)
		if err != nil {
			return acted{}, err
		}
		resolve := wire.Resolve{Action: why, Happened: map[string]*bool{"yes": new(true), "true": new(true), "no": new(false), "false": new(false)}[*happened]}
		switch {
		case *happened != "" && resolve.Happened == nil:
			return acted{}, usage("--happened takes yes or no")
		case *file == "":
		case resolve.Happened == nil || !*resolve.Happened:
			return acted{}, usage("--reply needs --happened yes")
		default:
			if resolve.Reply, err = readFile(cmd, *file); err == nil {
				resolve.Reply, err = client.JSONOf(resolve.Reply)
			}
			if err != nil {
				return acted{}, fmt.Errorf("--reply: %w", err)
			}
		}
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPost, path+"/resolve", resolve)
	})
}

func documentCommand(h *hubFlags) *cobra.Command {
	cmd := describe("document NUMBER", "Print a message's document, to read or to edit", "millrace messages document 17 > order.json")
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		number, err := numberOf(in.args[0])
		if err != nil {
			return err
		}
		content, err := in.Client.Document(ctx, number)
		if err != nil {
			return err
		}
		switch text := show.LaidOut(client.BytesOf(content)); {
		case in.JSON:
			show.Value(in.Out, content)
		case terminal.Width(in.Out) > 0:
			_, err = fmt.Fprint(in.Out, terminal.Block("", string(text)))
		default:
			_, err = in.Out.Write(text)
		}
		return err
	})
}

func explainCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := describe("explain NUMBER", "Tell a message's history, why it waits, and what to do", "millrace explain 17", "millrace explain 17 --full --follow")
	h.register(cmd)
	full := cmd.Flags().Bool("full", false, "show documents, requests and replies whole")
	follow := cmd.Flags().BoolP("follow", "f", false, "keep telling until it is no longer pending")
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		number, err := numberOf(in.args[0])
		if err != nil {
			return err
		}
		return in.Message(ctx, number, *full, *follow)
	})
}
