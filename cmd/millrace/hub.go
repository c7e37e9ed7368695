package main

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"millrace/domain"
	"millrace/internal/client"
	"millrace/internal/client/show"
	"millrace/internal/terminal"
	"millrace/internal/wire"
)

// hubFlags are those of every command that talks to a hub.
type hubFlags struct {
	url, token, ca string
	json           bool
}

// register makes them those of the command's subcommands too.
func (h *hubFlags) register(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringVar(&h.url, "hub", "http://127.0.0.1:8080", "`URL` of the hub")
	flags.StringVar(&h.token, "token", "", "`secret` of one of the hub's tokens; MILLRACE_TOKEN keeps it out of the process list")
	flags.StringVar(&h.ca, "ca", "", "PEM `file` with the authority to trust for an https hub (default: the system's)")
	flags.BoolVar(&h.json, "json", false, "print JSON, one value a line")
}

// invocation is one run of a command that talks to a hub.
type invocation struct {
	show.Screen
	cmd  *cobra.Command
	args []string
}

// running gives a command its work.
func (h *hubFlags) running(cmd *cobra.Command, run func(context.Context, invocation) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		// An unset shell variable must not turn a filter into one that matches everything.
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if flag.Value.String() == "" && flag.Name != "token" && flag.Name != "reason" && flag.Name != "cursor" {
				err = usage("--%s is empty: give it a value, or leave it out", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		hub, err := h.client()
		if err != nil {
			return usageError{err}
		}
		screen := show.Screen{Client: hub, Out: cmd.OutOrStdout(), Err: cmd.ErrOrStderr(), JSON: h.json}
		return run(cmd.Context(), invocation{screen, cmd, args})
	}
	return cmd
}

// describe makes a command whose arguments are the capitalised words of use.
func describe(use, short string, examples ...string) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, ValidArgsFunction: cobra.NoFileCompletions}
	if len(examples) > 0 {
		cmd.Example = "  " + strings.Join(examples, "\n  ")
	}
	names, _, _ := strings.Cut(use, " --")
	wanted := strings.Fields(names)[1:]
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		for i, name := range wanted {
			if i >= len(args) || args[i] == "" {
				return usage("%s is missing", strings.TrimSuffix(name, "..."))
			}
		}
		switch {
		case len(args) == len(wanted) || strings.HasSuffix(names, "..."):
			return nil
		case cmd.HasSubCommands():
			return cobra.NoArgs(cmd, args)
		default:
			return usage("%q is one argument too many", args[len(wanted)])
		}
	}
	return cmd
}

type acted = client.Answer[wire.Acted]

// acting gives a command an action, with a reason for the log.
func (h *hubFlags) acting(cmd *cobra.Command, act func(context.Context, invocation, wire.Action) (acted, error)) *cobra.Command {
	var why wire.Action
	registerReason(cmd, &why)
	return h.running(cmd, func(ctx context.Context, in invocation) error {
		answer, err := act(ctx, in, why)
		switch {
		case err != nil:
		case in.JSON:
			show.JSON(in.Out, answer.JSON)
		default:
			terminal.Say(in.Out, "%s", answer.Value.Detail)
		}
		return err
	})
}

func registerReason(cmd *cobra.Command, why *wire.Action) {
	cmd.Flags().StringVar(&why.Reason, "reason", "", "why, as `text` for the log")
}

// posting gives a command the action of its own name, on the resource that its arguments name.
func (h *hubFlags) posting(cmd *cobra.Command, resource func(args []string) (string, error)) *cobra.Command {
	return h.acting(cmd, func(ctx context.Context, in invocation, why wire.Action) (acted, error) {
		path, err := resource(in.args)
		if err != nil {
			return acted{}, err
		}
		return client.Act[wire.Acted](ctx, in.Client, http.MethodPost, path+"/"+cmd.Name(), why)
	})
}

func named(list string) func([]string) (string, error) {
	return func(args []string) (string, error) { return client.Path(list, args[0]), nil }
}

func numberOf(text string) (domain.Number, error) {
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 1 {
		return 0, usage("%q is not a message's number: find it with `millrace messages --id ID`", text)
	}
	return domain.Number(number), nil
}

// completing offers the names in one of the hub's lists as a command's first argument.
func (h *hubFlags) completing(list string, cmd *cobra.Command) *cobra.Command {
	later := cmd.ValidArgsFunction
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return later(cmd, args, typed)
		}
		return h.names(list)(cmd, args, typed)
	}
	return cmd
}

// names offers nothing when the hub is away: a prompt is no place for errors.
func (h *hubFlags) names(list string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		_ = flagsFromEnvironment(cmd.Flags())
		if hub, err := h.client(); err == nil {
			ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
			defer cancel()
			items, _ := client.All[struct{ Name string }](ctx, hub, client.Path(list), nil)
			for _, item := range items {
				names = append(names, terminal.Line(item.Name))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func complete(cmd *cobra.Command, flag string, offer cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, offer))
}

func texts[T ~string](values []T) (names []string) {
	for _, value := range values {
		names = append(names, string(value))
	}
	return names
}

func choices[T ~string](values []T) cobra.CompletionFunc {
	return cobra.FixedCompletions(texts(values), cobra.ShellCompDirectiveNoFileComp)
}
