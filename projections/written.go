package projections

import "millrace/domain"

// Written is how far the tables have got.
func (f *Fold) Written() domain.Position { return f.written.Load() }
