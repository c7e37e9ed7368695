package operations

import "millrace/handlers/engine"

// Engine returns what was last given to [Service.Use].
func (s *Service) Engine() *engine.Engine { return s.running.Load() }
