package trial

import (
	"fmt"

	"millrace/internal/config"
	"millrace/internal/lookup"
)

// Lookups are those that can be read without a call, by name.
type Lookups map[string]lookup.Table

// ReadLookups reads those that come from files. The files in standIns, by name, replace others or queries.
func ReadLookups(configured map[string]*config.Lookup, standIns map[string]string) (Lookups, error) {
	for name := range standIns {
		if configured[name] == nil {
			return nil, fmt.Errorf("there is a file for lookup %q, but the configuration has no such lookup", name)
		}
	}
	tables := Lookups{}
	for name, l := range configured {
		file, replaced := standIns[name]
		if !replaced {
			file = l.File
		}
		if file == "" {
			continue
		}
		var err error
		if tables[name], err = l.ReadFile(file); err != nil {
			return nil, fmt.Errorf("read lookup %s from %s: %w", name, file, err)
		}
	}
	return tables, nil
}

// missingLookup is the error of reading a lookup that only its database has.
type missingLookup struct{ name string }

func (m *missingLookup) Error() string { return "there is no file for lookup " + m.name }

// Find implements [expr.Lookups].
func (l Lookups) Find(name, key string) ([]byte, error) {
	if l[name] == nil {
		return nil, &missingLookup{name}
	}
	return l[name][key], nil
}
