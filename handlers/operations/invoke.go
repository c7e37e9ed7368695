package operations

import "millrace/internal/config"

// Invocations returns what answers each type of the RTIL call. It is empty while that is turned off.
func (s *Service) Invocations() (map[string]config.Invocation, error) {
	e, err := s.engine()
	if err != nil {
		return nil, err
	}
	return e.Config().RTIL, nil
}
