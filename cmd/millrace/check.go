package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"millrace/handlers/intake"
	"millrace/handlers/trial"
	"millrace/internal/client/sender"
	"millrace/internal/client/show"
	"millrace/internal/config"
	"millrace/internal/terminal"
)

// localConfig is what init writes, and what the commands that only look read by default.
const localConfig = "millrace.yaml"

func (c *configFlags) loadOrLocal() (*config.Config, error) {
	if _, err := os.Stat(localConfig); len(c.files) == 0 && err == nil {
		c.files = []string{localConfig}
	}
	return c.load()
}

func initCommand() *cobra.Command {
	cmd := describe("init", "Write a starter configuration, and its schema for editors", "millrace init", "millrace init --output hub.yaml")
	file := cmd.Flags().StringP("output", "o", localConfig, "the `file` to write, which must not exist")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := writeStarter(*file); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), `Wrote %[1]s. To see it work, run each of these in a terminal of its own:

  millrace demo erp
  millrace serve --config %[1]s
  echo '{"orderNr": 1, "customer": "Lucia"}' | millrace send orders - --wait
`, terminal.Line(show.Quote(*file)))
		return nil
	}
	return cmd
}

func checkCommand() *cobra.Command {
	var files configFlags
	cmd := describe("check --config FILE", "Find every mistake in a configuration, offline",
		"millrace check   # ./millrace.yaml", "millrace check --config millrace.yaml --config production.yaml")
	files.register(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := files.loadOrLocal()
		if err != nil {
			return err
		}
		terminal.Say(cmd.OutOrStdout(), "%s: valid, with %s and %s.", strings.Join(files.files, " + "),
			terminal.Count(len(cfg.Flows), "flow", "flows"), terminal.Count(len(cfg.Backends), "backend", "backends"))
		return nil
	}
	return cmd
}

type tryFlags struct {
	config    configFlags
	documents documentFlags
	replies   []string
	lookups   map[string]string
	printer   trial.Printer
}

func tryCommand() *cobra.Command {
	var flags tryFlags
	cmd := describe("try FLOW FILE", "Show the id, group and requests that a document would give",
		"millrace try orders order.json", "millrace try orders order.json --config hub.yaml --reply tax=tax-reply.json")
	cmd.Long = cmd.Short + ". It calls nothing, and needs no hub.\nKeys and $number are stand-ins. It exits 1 if the document would be refused, or an expression would fail."
	flags.config.register(cmd.Flags())
	flags.documents.register(cmd)
	cmd.Flags().StringArrayVar(&flags.replies, "reply", nil, "a step's reply, for later steps to read, as `STEP=FILE`; may be repeated")
	cmd.Flags().StringToStringVar(&flags.lookups, "lookup", nil, "rows that stand in for a lookup's query, as `NAME=FILE`; may be repeated")
	cmd.Flags().IntVar(&flags.printer.Limit, "limit", 10, "show this `many` messages; all are tried")
	cmd.Flags().BoolVar(&flags.printer.JSON, "json", false, "print JSON, one message a line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0], args[1]) }
	return cmd
}

func (f *tryFlags) run(cmd *cobra.Command, name, file string) error {
	header, err := f.documents.header()
	if err != nil {
		return err
	}
	replies := trial.Replies{}
	for _, setting := range f.replies {
		step, path, ok := strings.Cut(setting, "=")
		if !ok {
			return usage("--reply takes STEP=FILE")
		}
		if replies[step], err = readFile(cmd, path); err != nil {
			return err
		}
	}
	cfg, err := f.config.loadOrLocal()
	if err != nil {
		return err
	}
	flow := cfg.Flows[name]
	if flow == nil {
		return fmt.Errorf("there is no flow %q; the configuration has: %s", name, strings.Join(slices.Sorted(maps.Keys(cfg.Flows)), ", "))
	}
	lookups, err := trial.ReadLookups(cfg.Lookups, f.lookups)
	if err != nil {
		return err
	}
	input, err := sender.FileInput(cmd.Context(), file, f.documents.contentType, cmd.InOrStdin())
	if err != nil {
		return err
	}
	body, err := input.Whole()
	if err == nil {
		f.printer.Out, f.printer.Err = cmd.OutOrStdout(), cmd.ErrOrStderr()
		err = f.printer.Print(trial.Run(flow, intake.Request{ContentType: input.ContentType, Body: body, Header: header}, replies, lookups))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", input.Name, err)
	}
	return nil
}
