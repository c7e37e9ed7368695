package sources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"millrace/internal/remotefs"
)

const (
	// watchPeriod is how long an archived file is looked at: an upload that had only paused goes on writing to it there.
	watchPeriod = 24 * time.Hour
	// A file is looked at again once it is older by this part of its age, so a busy day's archive costs little.
	watchThinning = 8
)

// watch is an archived file that may yet grow.
type watch struct {
	*version
	since, due time.Time
	growing    *sighting
}

func (f *folder) inArchive(name string) string { return path.Join(f.Archive, name) }

// takeArrival reads a file, and moves it to the archive.
func (f *folder) takeArrival(ctx context.Context, in *Intake, seen *sighting) error {
	name := seen.Name()
	v, err := f.take(ctx, in, name, name, seen, nil)
	if err != nil {
		return err
	}
	if v.archived, err = f.freeName(name); err != nil {
		return archiveFailure(name, err)
	}
	// Before the move, so that a crash just after it leaves the file watched.
	v.watched = true
	if err := f.ledger.save(ctx, v); err != nil {
		return err
	}
	switch now, err := f.fs.Stat(name); {
	case errors.Is(err, fs.ErrNotExist), err == nil && !sameFile(now, seen):
		return errIncomplete
	case err != nil:
		return archiveFailure(name, err)
	}
	if err := f.fs.Move(name, f.inArchive(v.archived)); err != nil {
		return archiveFailure(name, err)
	}
	f.watched[v.archived] = &watch{version: v, since: time.Now()}
	if v.finished {
		return nil
	}
	v.records = 0 // should it come again, what could not be read gets another chance
	return f.ledger.save(ctx, v)
}

func archiveFailure(name string, err error) error {
	err = fileFailure("move "+name+" to the archive", err)
	if ofFile, ok := errors.AsType[fileError](err); ok {
		ofFile.Fix = "Let the hub's user write to the folder and to its archive, which must be a folder on the same file system. The file's records are in, and are not taken again."
	}
	return err
}

// longestStem leaves room for a time within the 255 bytes of a name.
const longestStem = 200

// freeName is the file's own name in the archive if that is free, and otherwise has the time in it.
func (f *folder) freeName(name string) (string, error) {
	if err := f.fs.MkdirAll(f.Archive); err != nil {
		return "", err
	}
	ending := path.Ext(name)
	stem := strings.TrimSuffix(name, ending)
	stem = strings.ToValidUTF8(stem[:min(len(stem), longestStem)], "") + time.Now().UTC().Format(".20060102T150405Z")
	for try := 1; ; try++ {
		if _, err := f.fs.Stat(f.inArchive(name)); errors.Is(err, fs.ErrNotExist) {
			return name, nil
		} else if err != nil {
			return "", err
		}
		name = fmt.Sprintf("%s-%d%s", stem, try, ending)
	}
}

// takeTails takes what has been added to archived files.
func (f *folder) takeTails(ctx context.Context, in *Intake, excuse func(string, error) error) error {
	for archived, w := range f.watched {
		if time.Now().Before(w.due) {
			continue
		}
		keep, err := f.takeTail(ctx, in, w)
		if err == nil && !keep {
			delete(f.watched, archived)
			err = f.ledger.unwatch(ctx, archived)
		}
		if err := excuse(f.inArchive(archived), err); err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) takeTail(ctx context.Context, in *Intake, w *watch) (keep bool, err error) {
	at := f.inArchive(w.archived)
	info, err := f.fs.Stat(at)
	switch {
	case remotefs.Broken(err):
		return true, fileFailure("look at "+at, err)
	case err != nil: // the archive is other people's to tidy
		return false, nil
	case info.Size() <= w.size:
		age := time.Since(w.since)
		w.due = time.Now().Add(age / watchThinning)
		return age < watchPeriod, nil
	}
	if w.growing = w.growing.again(info); f.unsettled(w.growing) > 0 {
		return true, nil
	}
	grown, err := f.take(ctx, in, at, w.name, w.growing, w.version)
	switch {
	case errors.Is(err, errIncomplete):
		return true, nil
	case err != nil || grown == nil:
		return false, err
	}
	grown.archived, grown.watched = w.archived, true
	*w = watch{version: grown, since: time.Now()}
	return true, f.ledger.save(ctx, grown)
}
