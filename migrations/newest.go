package migrations

import "github.com/pressly/goose/v3"

// Newest is the version that [Apply] brings a schema to.
func Newest() (version int64) {
	entries, _ := files.ReadDir(".") // they are embedded
	for _, entry := range entries {
		number, _ := goose.NumericComponent(entry.Name()) // Apply would have failed on a bad name
		version = max(version, number)
	}
	return version
}
