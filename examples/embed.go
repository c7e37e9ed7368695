// Package examples holds configurations to learn from, and embeds those that the binary itself uses.
package examples

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Orders is the folder "orders", which the demo runs.
//
//go:embed orders/millrace.yaml orders/*.json orders/*.ndjson
var Orders embed.FS

//go:embed starter/millrace.yaml
var starter []byte

// SchemaFile is where the starter tells editors to find its schema.
const SchemaFile = "millrace.schema.json"

// WriteStarter writes the starter configuration to a new file.
func WriteStarter(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and is left as it is: name another file with --output", path)
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "# yaml-language-server: $schema=./%s\n%s", SchemaFile, starter)
	return errors.Join(err, file.Close())
}
