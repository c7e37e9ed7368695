package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"millrace/internal/client"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

func eraseCommand() *cobra.Command {
	h := new(hubFlags)
	cmd := describe("erase NUMBER", "Remove an ended message's documents, replies and headers for good",
		`millrace erase 17 --reason "the customer asked"`)
	cmd.Long = cmd.Short + ". It asks first.\nIts id, its group and its events stay, and the log still verifies. It can no longer be cancelled."
	h.register(cmd)
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return h.acting(cmd, func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		number, err := numberOf(in.args[0])
		if err != nil {
			return acted{}, err
		}
		if !*yes {
			answer, err := in.Client.Message(ctx, number)
			if err != nil {
				return acted{}, err
			}
			m := answer.Value
			question := fmt.Sprintf("Erase message %d (flow %s, group %q, id %q, %s) for good?", number, m.Flow, m.Group, m.ID, m.State)
			if !terminal.Confirm(ctx, cmd.InOrStdin(), in.Err, question) {
				return acted{}, errors.New("nothing was erased: answer yes, or pass --yes")
			}
		}
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPost, client.MessagePath(number, "erase"), why)
	})
}
