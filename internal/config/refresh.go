package config

// RefreshBackend reads a backend's ${file:PATH} references again. It does not
// read the configuration's own files, so nothing else changes.
func (c *Config) RefreshBackend(name string) (*Backend, error) {
	source := c.sources[name]
	source.decoder = newDecoder(source.lookupEnv)
	backend := decodeBackend(source)
	if len(source.mistakes) > 0 {
		return nil, source.mistakes
	}
	return backend, nil
}
