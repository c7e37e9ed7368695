package sources

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"millrace/internal/config"
	"millrace/internal/remotefs"
)

func init() {
	files := Kind{Open: openFolder, Check: checkFolder}
	kinds["folder"], kinds["sftp"] = files, files
}

// cutPatience is how many times as long a file must settle if it ends in the middle of something.
const cutPatience = 3

// folder reads the files of a local or SFTP folder.
type folder struct {
	*config.FileSource
	Setup
	fs       remotefs.FS
	ledger   ledger
	arrivals map[string]*sighting // by name
	watched  map[string]*watch    // by name in the archive
}

// sighting is a file as it has looked since some time on the hub's clock. The server's clock is never compared with it.
type sighting struct {
	fs.FileInfo
	since time.Time
	cut   bool // it has settled once, and was found to end in the middle of something
}

func sameFile(a, b fs.FileInfo) bool { return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime()) }

// again returns the sighting that holds after another look. s may be nil.
func (s *sighting) again(info fs.FileInfo) *sighting {
	if s != nil && sameFile(s, info) {
		return s
	}
	return &sighting{FileInfo: info, since: time.Now()}
}

// unsettled is how much longer a file must stay as it is.
func (f *folder) unsettled(s *sighting) time.Duration {
	if s.cut {
		return cutPatience*f.Settle - time.Since(s.since)
	}
	return f.Settle - time.Since(s.since)
}

func openFolder(ctx context.Context, setup Setup) (Reader, error) {
	f := &folder{FileSource: setup.Source.Settings.(*config.FileSource), Setup: setup, ledger: ledger{setup.Pool, setup.Source.Name}}
	var err error
	if f.watched, err = f.ledger.watched(ctx); err != nil {
		return nil, err
	}
	if f.fs, err = remotefs.Open(ctx, &f.Remote, setup.Source.Timeout); err != nil {
		return nil, fileFailure("connect", err)
	}
	return f, nil
}

func (f *folder) Close() { f.fs.Close() }

// fileError is a failure that concerns one file or folder, while the connection is sound.
type fileError struct{ *Failure }

func (e fileError) Unwrap() error { return e.Failure }

func fileFailure(action string, err error) error {
	cause, fix := remotefs.Explain(action, err)
	if remotefs.Broken(err) {
		return &Failure{cause, fix}
	}
	return fileError{&Failure{cause, fix}}
}

// Poll waits for the files that it finds to settle. One that cannot be read or moved holds
// up no other, so its failure is kept until they have had their time.
func (f *folder) Poll(ctx context.Context, in *Intake) (more bool, err error) {
	failed := map[string]bool{}
	var firstFailure error
	excuse := func(name string, err error) error {
		if _, ofOneFile := errors.AsType[fileError](err); !ofOneFile {
			return err
		}
		failed[name], firstFailure = true, cmp.Or(firstFailure, err)
		return nil
	}
	for end := time.Now().Add((cutPatience + 1) * f.Settle); ; {
		if err := f.takeTails(ctx, in, excuse); err != nil {
			return false, err
		}
		wait, err := f.takeArrivals(ctx, in, failed, excuse)
		if err != nil || wait == 0 || time.Now().After(end) {
			return wait > 0, cmp.Or(err, firstFailure)
		}
		in.runner.notePoll(ctx)
		if !sleep(ctx, min(wait, f.Source.Poll)) {
			return false, ctx.Err()
		}
	}
}

// takeArrivals takes files oldest first. It stops at one that has not settled, and says how long that needs.
func (f *folder) takeArrivals(ctx context.Context, in *Intake, failed map[string]bool, excuse func(string, error) error) (time.Duration, error) {
	files, markers, err := list(f.fs, f.FileSource)
	if err != nil {
		return 0, err
	}
	before := f.arrivals
	f.arrivals = make(map[string]*sighting, len(files))
	marked := map[string]int{} // how many files each marker stands for
	for _, info := range files {
		f.arrivals[info.Name()] = before[info.Name()].again(info)
		marked[markers[info.Name()]]++
	}
	for _, info := range files {
		name, marker := info.Name(), markers[info.Name()]
		seen := f.arrivals[name]
		if failed[name] {
			continue
		}
		if wait := f.unsettled(seen); wait > 0 && marker == "" {
			return wait, nil
		}
		err := f.takeArrival(ctx, in, seen)
		if errors.Is(err, errIncomplete) {
			return max(f.unsettled(seen), lookInterval), nil
		}
		if err == nil {
			marked[marker]--
		}
		if err == nil && marker != "" && marked[marker] == 0 {
			if err = f.fs.Remove(marker); err != nil {
				err = fileFailure("remove the marker "+marker, err)
			}
		}
		if err := excuse(name, err); err != nil {
			return 0, err
		}
		delete(f.arrivals, name)
	}
	return 0, nil
}

// temporaryEndings are those under which programs upload or save a file, before they give it its name.
var temporaryEndings = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp"}

func wanted(settings *config.FileSource, name string) bool {
	name = strings.ToLower(name)
	matches, _ := path.Match(settings.Match, name) // the configuration has checked the pattern
	temporary := strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.HasSuffix(name, "~") || slices.Contains(temporaryEndings, path.Ext(name))
	return matches && !temporary && (settings.Marker == "" || !strings.HasSuffix(name, strings.ToLower(settings.Marker)))
}

// list returns the files to take, oldest first, and the name of each one's marker if the source has those.
func list(folder remotefs.FS, settings *config.FileSource) (files []fs.FileInfo, markers map[string]string, err error) {
	all, err := folder.ReadDir(".")
	if err != nil {
		return nil, nil, fileFailure("list the folder", err)
	}
	names, markers := map[string]string{}, map[string]string{}
	for _, info := range all {
		names[strings.ToLower(info.Name())] = info.Name()
	}
	for _, info := range all {
		name := info.Name()
		if !info.Mode().IsRegular() || !wanted(settings, name) {
			continue
		}
		if settings.Marker != "" {
			stem := strings.TrimSuffix(name, path.Ext(name))
			if markers[name] = cmp.Or(names[strings.ToLower(name+settings.Marker)], names[strings.ToLower(stem+settings.Marker)]); markers[name] == "" {
				continue
			}
		}
		files = append(files, info)
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int {
		return cmp.Or(a.ModTime().Compare(b.ModTime()), cmp.Compare(a.Name(), b.Name()))
	})
	return files, markers, nil
}

func checkFolder(ctx context.Context, source *config.Source) (string, error) {
	settings := source.Settings.(*config.FileSource)
	folder, err := remotefs.Open(ctx, &settings.Remote, source.Timeout)
	if err != nil {
		return "", fileFailure("connect", err)
	}
	defer folder.Close()
	files, _, err := list(folder, settings)
	if err != nil {
		return "", err
	}
	if len(files) > 0 {
		file, err := folder.Open(files[0].Name())
		if err != nil {
			return "", fileFailure("read "+files[0].Name(), err)
		}
		file.Close()
	}
	if info, err := folder.Stat(settings.Archive); err == nil && !info.IsDir() {
		return "", &Failure{"its archive is a file, not a folder", "Move that file away, or set archive."}
	}
	return fmt.Sprintf("%s can be read; files waiting: %d", source.Address(), len(files)), nil
}
