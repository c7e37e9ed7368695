package postgres

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Running looks at a data folder without taking it. The URL is empty unless its server is answering.
func Running(dataDir string) (url string, hasData bool, err error) {
	c := cluster(filepath.Join(dataDir, clusterName))
	if _, err := os.ReadDir(string(c)); errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	} else if err != nil {
		return "", false, err
	}
	// A copy of a running hub's folder has its pid file too, but not its lock.
	inUse, err := c.inUse()
	if server := c.postmaster(); err == nil && inUse && server.ready && server.socket.ours() && server.socket.answers() {
		url = server.socket.url()
	}
	return url, true, err
}
