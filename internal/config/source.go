package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"millrace/domain"
)

// Source is a place from which the hub fetches the messages of one flow.
type Source struct {
	Name, Kind, Flow string
	URL              Secret // may hold a password; show Address instead
	Poll             time.Duration
	Timeout          time.Duration // for each answer, not for a whole poll
	Suspend          Suspend
	Settings         SourceSettings
	// Substituted holds secrets that no cause may quote.
	Substituted []Secret

	written field
}

// SourceSettings are those that only one kind of source has.
type SourceSettings interface {
	// describe adds them to the source's public view, with secrets hidden.
	describe(object)
}

// sourceKind is how one kind of source is configured. Each has a file, which adds it to sourceKinds.
type sourceKind struct {
	// keys are those beyond the common ones. Kinds that share a key give it the same schema.
	keys func(values) keys
	// decode reads url and those keys. The rest of s is filled in already.
	decode func(f field, s *Source) SourceSettings
	// poll is the default, if that is not defaultPoll.
	poll time.Duration
}

var sourceKinds = map[string]sourceKind{}

func sourceKindNames() []string { return slices.Sorted(maps.Keys(sourceKinds)) }

const defaultPoll = 5 * time.Second

func commonSourceKeys(v values) keys {
	return keys{
		"kind":    v.word("Required. What it is.", sourceKindNames()...),
		"url":     textSchema("Where it is."),
		"flow":    textSchema("Required. The flow that takes its records."),
		"poll":    v.duration("The pause after a poll that left nothing to take."),
		"timeout": v.duration("How long it may take to answer. Default: 30s."),
		"suspend": sectionSchema("When the hub stops polling, to wait out an outage.", keys{
			"after":    v.count("Failures in a row. Default: 5."),
			"wait":     v.duration("The wait before the next try, which doubles. Default: 5s."),
			"max_wait": v.duration("The longest wait. Default: 1m."),
		}),
	}
}

func sourceKeys(v values) keys {
	all := commonSourceKeys(v)
	for _, name := range sourceKindNames() {
		maps.Copy(all, sourceKinds[name].keys(v))
	}
	return all
}

func decodeSources(f field, c *Config) map[string]*Source {
	sources := map[string]*Source{}
	for _, written := range f.named() {
		s, flow := decodeSource(written), written.get("flow")
		checkKnown(flow, "flow", s.Flow, c.Flows)
		if fed := c.Flows[s.Flow]; fed != nil && fed.OnFailure == domain.FailureReturn {
			flow.failOnce("has on_failure: return, and a source is no caller to return a failure to",
				"name another flow, or give that one on_failure: hold or continue")
		}
		sources[s.Name] = s
	}
	return sources
}

func decodeSource(f field) *Source {
	all, names := sourceKeys(outsideFlows), sourceKindNames()
	f.section(slices.Sorted(maps.Keys(all))...)
	s := &Source{
		Name:    f.key,
		Kind:    oneOf(f.get("kind").required(choices(names)), "", names...),
		Flow:    f.get("flow").required("name the flow that takes its records").textOr(""),
		Timeout: f.get("timeout").duration(30 * time.Second),
		Suspend: decodeSuspend(f.get("suspend")),
		written: f,
	}
	kind, known := sourceKinds[s.Kind]
	s.Poll = f.get("poll").duration(cmp.Or(kind.poll, defaultPoll))
	if !known {
		return s
	}
	own := commonSourceKeys(outsideFlows).with(kind.keys(outsideFlows))
	for _, pair := range f.pairs() {
		if all[pair.key] != nil && own[pair.key] == nil {
			pair.fail("means nothing to a source of kind "+s.Kind, "remove it")
		}
	}
	s.Settings = kind.decode(f, s)
	return s
}

// readSecret reads a value that no mistake may quote, and that may not be empty.
func (s *Source) readSecret(f field) (Secret, bool) {
	var holder Backend
	secret, ok := holder.readFilled(f)
	s.Substituted = append(s.Substituted, holder.Substituted...)
	return secret, ok
}

func (s *Source) describe() object {
	o := object{
		"kind": s.Kind, "flow": s.Flow, "poll": formatDuration(s.Poll), "timeout": formatDuration(s.Timeout),
		"suspend": s.Suspend.describe(),
	}
	o.putIf(!s.URL.IsZero(), "url", shownURL(s.Address()))
	s.Settings.describe(o)
	return o
}

func (c *Config) describeSources() any {
	sources := object{}
	for name, source := range c.Sources {
		sources[name] = source.describe()
	}
	return c.conceal("sources", sources)
}
