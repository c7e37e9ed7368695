package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"millrace/examples"
	"millrace/internal/config"
)

func schemaCommand() *cobra.Command {
	cmd := describe("schema", "Print the configuration's JSON Schema, for editors", "millrace schema > "+examples.SchemaFile)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		schema, err := config.Schema()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(schema)
		}
		return err
	}
	return cmd
}

// writeStarter writes the starter configuration, and beside it the schema that its first line names.
func writeStarter(path string) error {
	if filepath.Base(path) == examples.SchemaFile {
		return usage("%s is the name of the schema: give --output another", examples.SchemaFile)
	}
	if err := examples.WriteStarter(path); err != nil {
		return err
	}
	schema, err := config.Schema()
	if err == nil {
		err = os.WriteFile(filepath.Join(filepath.Dir(path), examples.SchemaFile), schema, 0o644)
	}
	if err != nil {
		return fmt.Errorf("wrote %s, but not its schema, which `millrace schema` prints: %w", path, err)
	}
	return nil
}
