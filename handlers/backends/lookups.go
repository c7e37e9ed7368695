package backends

import (
	"context"

	"millrace/domain"
	"millrace/internal/config"
)

// itself drives a backend of kind lookups. It has nobody to call: the refresh is an event, which the engine records.
type itself struct{}

func newItself(*config.Backend, peer) (driver, error) { return itself{}, nil }

func (itself) call(context.Context, *Request) Result { return done([]byte("{}")) }
func (itself) check(context.Context) *Failure        { return nil }
func (itself) close()                                {}

// Refresh says which lookups a call has made stale. It is nil if there are none.
func (r *Request) Refresh(got Result) *domain.LookupsRefreshed {
	switch refresh := r.Fields.Get("refresh"); {
	case got.Status != statusDone:
		return nil
	case r.Kind == config.KindLookups:
		return &domain.LookupsRefreshed{All: r.Fields["lookups"] == nil, Lookups: r.Fields["lookups"]}
	case refresh == "all":
		return &domain.LookupsRefreshed{All: true}
	case refresh == "changed" && len(got.Changed) > 0:
		return &domain.LookupsRefreshed{Tables: got.Changed}
	default:
		return nil
	}
}
