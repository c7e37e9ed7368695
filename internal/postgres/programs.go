package postgres

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Programs is an installed PostgreSQL, for a caller that arranges servers of its own, such as a primary and its standby.
type Programs struct {
	dir     string
	account account
}

// Installed finds the installation that [Start] would use. It never downloads one.
func Installed(ctx context.Context) (Programs, error) {
	runner, err := chooseAccount("")
	if err != nil {
		return Programs{}, err
	}
	var causes []error
	for _, dir := range installedFolders(ctx) {
		found, err := inspect(ctx, runner, dir, noData)
		if err == nil {
			return Programs{found.dir, runner}, nil
		}
		causes = append(causes, err)
	}
	return Programs{}, errors.Join(append(causes, fmt.Errorf("found no %s: install it (apt install postgresql, brew install postgresql)", wanted(noData)))...)
}

// Command prepares a run of one program, as a user that PostgreSQL accepts.
func (p Programs) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	return p.account.command(ctx, filepath.Join(p.dir, program), args...)
}

// Own gives that user a folder which this process has made.
func (p Programs) Own(path string) error { return p.account.own(path) }
