package taxengine

import "strings"

// scope says when a rule is in force, and for which goods.
type scope struct {
	From  day `yaml:"from"`
	Until day `yaml:"until"` // the last day; empty for no end
	NCM   ncm `yaml:"ncm"`   // a prefix; empty for all goods
}

func (s scope) covers(date day, goods ncm) bool {
	return s.From <= date && (s.Until == "" || date <= s.Until) && strings.HasPrefix(string(goods), string(s.NCM))
}

func (s scope) beats(other scope) bool {
	if len(s.NCM) != len(other.NCM) {
		return len(s.NCM) > len(other.NCM)
	}
	return s.From > other.From
}

type rule interface {
	scoped() scope
	// missing names a required key that the rule lacks, if any.
	missing() string
}

// inForce picks the rule with the longest NCM prefix, and of those the latest.
func inForce[R rule](rules []R, date day, goods ncm) (best R, found bool) {
	for _, r := range rules {
		if r.scoped().covers(date, goods) && (!found || r.scoped().beats(best.scoped())) {
			best, found = r, true
		}
	}
	return best, found
}

type federalRules struct {
	Interstate    []interstateRule   `yaml:"interstate"`
	IPI           []ipiRule          `yaml:"ipi"`
	Contributions []contributionRule `yaml:"contributions"`
}

type stateRules struct {
	ICMS []icmsRule `yaml:"icms"`
	ST   []stRule   `yaml:"st"`
}

type interstateRule struct {
	Scope    scope    `yaml:",inline"`
	Rate     *percent `yaml:"rate"`
	Imported *percent `yaml:"imported"`
	Routes   []route  `yaml:"routes"`
}

// route is an exception to the general interstate rate.
type route struct {
	Origins      []state  `yaml:"origins"`
	Destinations []state  `yaml:"destinations"`
	Rate         *percent `yaml:"rate"`
}

type ipiRule struct {
	Scope scope    `yaml:",inline"`
	Rate  *percent `yaml:"rate"`
}

type contributionRule struct {
	Scope       scope   `yaml:",inline"`
	PIS         percent `yaml:"pis"`
	COFINS      percent `yaml:"cofins"`
	CBS         percent `yaml:"cbs"`
	IBS         percent `yaml:"ibs"`
	ExcludeICMS *bool   `yaml:"exclude_icms"` // from the base of PIS and COFINS; true unless given
}

type icmsRule struct {
	Scope     scope    `yaml:",inline"`
	Rate      *percent `yaml:"rate"`
	Reduction percent  `yaml:"reduction"`
}

type stRule struct {
	Scope     scope   `yaml:",inline"`
	MVA       *number `yaml:"mva"`
	Reduction percent `yaml:"reduction"`
}

func (r interstateRule) scoped() scope   { return r.Scope }
func (r ipiRule) scoped() scope          { return r.Scope }
func (r contributionRule) scoped() scope { return r.Scope }
func (r icmsRule) scoped() scope         { return r.Scope }
func (r stRule) scoped() scope           { return r.Scope }

func (r ipiRule) missing() string        { return required("rate", r.Rate) }
func (contributionRule) missing() string { return "" }
func (r icmsRule) missing() string       { return required("rate", r.Rate) }
func (r stRule) missing() string         { return required("mva", r.MVA) }

func (r interstateRule) missing() string {
	for _, route := range r.Routes {
		if route.Rate == nil || len(route.Origins) == 0 || len(route.Destinations) == 0 {
			return "origins, destinations and rate in each route"
		}
	}
	return required("rate", r.Rate)
}

func required[T any](key string, value *T) string {
	if value == nil {
		return key
	}
	return ""
}
