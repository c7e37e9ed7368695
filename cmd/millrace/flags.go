package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"millrace/internal/config"
	"millrace/internal/postgres"
)

// flagsFromEnvironment fills the flags that were not given from MILLRACE_* variables.
// One that can be repeated takes a list, separated as PATH is.
func flagsFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "MILLRACE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		text := os.Getenv(name)
		if flag.Changed || text == "" {
			return
		}
		values := []string{text}
		if _, repeats := flag.Value.(pflag.SliceValue); repeats {
			values = filepath.SplitList(text)
		}
		for _, value := range values {
			if invalid := flags.Set(flag.Name, value); invalid != nil {
				err = errors.Join(err, fmt.Errorf("%s: %w", name, invalid))
			}
		}
	})
	return err
}

// configFlags name the configuration's files.
type configFlags struct{ files []string }

func (c *configFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&c.files, "config", nil, "configuration `file`; repeat it to override, key by key")
}

func (c *configFlags) load() (*config.Config, error) { return config.Load(c.files, os.LookupEnv) }

// databaseFlags say which PostgreSQL to use.
type databaseFlags struct{ url, data, binaries string }

func (d *databaseFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&d.url, "database", "", "PostgreSQL `URL` (default: a private server in --data)")
	flags.StringVar(&d.data, "data", "./millrace-data", "`folder` of the private PostgreSQL")
	flags.StringVar(&d.binaries, "postgres-bin", "", "`folder` with the private PostgreSQL's binaries (default: the installed ones)")
}

// open returns the database's URL, starting the private server if that is the one. Call stop when done with it.
func (d *databaseFlags) open(ctx context.Context) (url string, stop func(), err error) {
	if d.url != "" {
		return d.url, func() {}, nil
	}
	server, err := postgres.Start(ctx, postgres.Options{DataDir: d.data, BinDir: d.binaries, Log: slog.Default()})
	if err != nil {
		return "", nil, err
	}
	return server.URL(), func() {
		if err := server.Stop(context.WithoutCancel(ctx)); err != nil {
			slog.Warn("cannot stop the private PostgreSQL", "error", err)
		}
	}, nil
}
