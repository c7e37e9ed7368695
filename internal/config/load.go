package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// decoder gathers mistakes while nodes become a Config.
type decoder struct {
	lookupEnv   func(string) (string, bool)
	mistakes    Mistakes
	faulty      map[string]bool     // keys that have a mistake already, so that one slip is reported once
	concealed   map[string]bool     // keys whose value is in part a secret from a file or variable
	backends    map[string]*Backend // those read so far; nil for a flow from the log
	lookups     map[string]*Lookup
	lookupsRead int // by the expressions read so far
}

func newDecoder(lookupEnv func(string) (string, bool)) *decoder {
	return &decoder{lookupEnv: lookupEnv, faulty: map[string]bool{}, concealed: map[string]bool{}}
}

func (d *decoder) report(at position, key, problem, fix string) {
	d.mistakes = append(d.mistakes, Mistake{File: at.file, Line: at.line, Key: key, Problem: problem, Fix: fix})
}

// Load reads files, each overriding those before it key by key, and checks the result. lookupEnv resolves ${NAME}, as
// os.LookupEnv does. What is wrong with the files comes back as Mistakes.
func Load(files []string, lookupEnv func(string) (string, bool)) (*Config, error) {
	if len(files) == 0 {
		return nil, errors.New("no configuration file: name one with --config")
	}
	d := newDecoder(lookupEnv)
	var config *Config
	if root, ok := d.readFiles(files); ok {
		config = d.config(root)
	}
	if len(d.mistakes) > 0 {
		slices.SortStableFunc(d.mistakes, func(a, b Mistake) int {
			return cmp.Or(cmp.Compare(slices.Index(files, a.File), slices.Index(files, b.File)), cmp.Compare(a.Line, b.Line))
		})
		return nil, d.mistakes
	}
	return config, nil
}

// readFiles merges the files. If one cannot be parsed it returns false, since checking the rest would only mislead.
func (d *decoder) readFiles(files []string) (field, bool) {
	merged := entry{at: position{file: files[0]}, value: &node{kind: kindBlank}}
	whole := true
	for _, file := range files {
		if root := d.readFile(file); root != nil {
			merged = override(merged, entry{at: position{file, 1}, value: root})
		} else {
			whole = false
		}
	}
	if whole && merged.value.kind == kindBlank {
		d.report(merged.at, "", "the configuration is empty", "add backends and flows")
	}
	return field{decoder: d, at: merged.at, node: merged.value}, whole
}

func (d *decoder) readFile(file string) *node {
	content, err := os.ReadFile(file)
	if err != nil {
		d.report(position{file: file}, "", "cannot read the file: "+withoutPath(err), "check the path and its permissions")
		return nil
	}
	root := d.readYAML(file, content)
	if root == nil || root.kind == kindBlank {
		return root
	}
	if root.kind != kindMap {
		d.report(position{file, 1}, "", "the file is not a map of settings", "start with keys such as backends: and flows:")
		return nil
	}
	holdsAnchors := func(e entry) bool { return strings.HasPrefix(e.key, "x-") }
	return &node{kind: kindMap, entries: slices.DeleteFunc(slices.Clone(root.entries), holdsAnchors)}
}

func withoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}

const defaultWorkers = 64

func (d *decoder) config(root field) *Config {
	top := root.section("pools", "backends", "lookups", "flows", "tokens", "signatures", "subscriptions", "sources", "notify", "rtil")
	c := &Config{
		Pools:           map[string]Pool{DefaultPool: {Workers: defaultWorkers}},
		Backends:        map[string]*Backend{},
		Flows:           map[string]*Flow{},
		writtenBackends: map[string]field{},
		concealed:       d.concealed,
	}
	d.backends = c.Backends
	for _, f := range top.get("pools").named() {
		c.Pools[f.key] = Pool{Workers: f.section("workers").get("workers").count(defaultWorkers)}
	}
	for _, f := range top.get("backends").named() {
		c.Backends[f.key], c.writtenBackends[f.key] = decodeBackend(f), f
	}
	c.Lookups = decodeLookups(top.get("lookups"), c.Backends)
	d.lookups = c.Lookups
	flows := top.get("flows")
	flows.recorded = true
	for _, f := range flows.named() {
		c.Flows[f.key] = decodeFlow(f)
		checkFlow(f, c.Flows[f.key], c)
	}
	c.Sources = decodeSources(top.get("sources"), c)
	c.Notify, c.RTIL = decodeNotify(top.get("notify"), c.Backends), decodeRTIL(top.get("rtil"), c.Flows)
	c.Tokens = decodeTokens(top.get("tokens"), c.Flows)
	c.Signatures = decodeSignatures(top.get("signatures"), c.Flows)
	c.Subscriptions = decodeSubscriptions(top.get("subscriptions"), c)
	return c
}
