package audit

import (
	"millrace/domain"
	"millrace/outbox"
)

// runs follows the runs of the log. The chain leaves them out, as it does any index,
// but an event outside its run would be missing from histories and erasures.
type runs struct {
	key  outbox.RunKey
	last domain.Position
	// archivedUpTo is how far a run may reach whose first event is in an archive.
	archivedUpTo domain.Position
}

// cover takes the next record, and reports whether a search finds it.
func (s *runs) cover(r *record) bool {
	position, message := r.At(), domain.Number(outbox.Integer(r.Message))
	if !r.indexed {
		s.archivedUpTo = position + outbox.MaxRun
		return true
	}
	key := outbox.RunKeyOf(string(r.Flow), message, domain.Position(message) == position)
	if r.run > 0 {
		s.key, s.last = key, position+domain.Position(min(r.run, outbox.MaxRun))-1
	}
	return message == 0 || (key == s.key && position <= s.last) || position <= s.archivedUpTo
}
