package config

// RefreshBackend reads a backend's ${file:PATH} references again.
func (c *Config) RefreshBackend(name string) (*Backend, error) {
	return decodeAgain(c.writtenBackends[name], decodeBackend)
}

// Refreshed reads the source's ${file:PATH} references again.
func (s *Source) Refreshed() (*Source, error) {
	fresh, err := decodeAgain(s.written, decodeSource)
	if err != nil {
		return nil, err
	}
	fresh.Flow = s.Flow // only a reload checks it
	return fresh, nil
}

// decodeAgain does not read the configuration's own files, so nothing but what they refer to changes.
func decodeAgain[T any](written field, decode func(field) *T) (*T, error) {
	written.decoder = newDecoder(written.lookupEnv)
	fresh := decode(written)
	if len(written.mistakes) > 0 {
		return nil, written.mistakes
	}
	return fresh, nil
}
