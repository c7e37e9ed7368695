package sources

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"millrace/internal/config"
	"millrace/internal/document"
	"millrace/internal/remotefs"
)

const (
	readBytes          = 1 << 20
	checkpointInterval = time.Second
	// sequelPeriod is how soon rows without a header must follow a file of their name to count as its rest.
	sequelPeriod = time.Hour
)

// errIncomplete puts a file off until it has settled again.
var errIncomplete = errors.New("the file is still being written")

// file is an open file, up to the size that it had when it settled.
type file struct {
	remotefs.File
	name   string // under which it arrived
	size   int64
	format config.FileFormat
	stop   func() error // says why reading must end, if it must
	broken error        // why it could not be read, as opposed to understood
}

func (f *folder) open(ctx context.Context, at, name string, size int64) (*file, error) {
	opened, err := f.fs.Open(at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errIncomplete
	} else if err != nil {
		return nil, fileFailure("read "+name, err)
	}
	return &file{File: opened, name: name, size: size, stop: ctx.Err, format: cmp.Or(f.Format, formatOf(name))}, nil
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	if f.broken = cmp.Or(f.broken, f.stop()); f.broken != nil {
		return 0, f.broken
	}
	n, err := f.File.ReadAt(into, offset)
	switch {
	case n == len(into):
		return n, nil
	case errors.Is(err, io.EOF):
		f.broken = errIncomplete
	default:
		f.broken = fileFailure("read "+f.name, err)
	}
	return n, f.broken
}

func (f *file) section(from, to int64) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), int(min(to-from, readBytes)))
}

func (f *file) whole() io.Reader { return f.section(0, f.size) }

// endsLine reports whether a line ends at an offset, in UTF-8 or UTF-16.
func (f *file) endsLine(offset int64) bool {
	end, _ := io.ReadAll(f.section(max(offset-2, 0), offset)) // a failure is kept in broken
	end = bytes.TrimRight(end, "\x00\x1a")
	return bytes.HasSuffix(end, []byte("\n")) || bytes.HasSuffix(end, []byte("\r"))
}

// digests hashes the file, and its first bytes up to an offset.
func (f *file) digests(offset int64) (whole, start []byte) {
	hash, offset := sha256.New(), min(offset, f.size)
	_, _ = io.Copy(hash, f.section(0, offset)) // a failure is kept in broken
	start = hash.Sum(nil)
	_, _ = io.Copy(hash, f.section(offset, f.size))
	return hash.Sum(nil), start
}

// take commits the records of a file that are not in yet. With onlyGrown, it
// returns nil for a file that does not begin with the whole of that one.
func (f *folder) take(ctx context.Context, in *Intake, at, name string, seen *sighting, onlyGrown *version) (*version, error) {
	file, err := f.open(ctx, at, name, seen.Size())
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fault := f.examine(file)
	cut := fault != nil || file.size == 0 || (byLines(file.format) && !file.endsLine(file.size))
	switch {
	case file.broken != nil:
		return nil, file.broken
	case cut && !seen.cut && f.Marker == "":
		seen.cut = true
		return nil, errIncomplete
	}
	v, err := f.identify(ctx, file, onlyGrown)
	if v == nil || v.finished {
		return v, err
	}
	refused := in.converter.refused
	if fault == nil {
		fault, err = f.stream(ctx, in, file, v)
	}
	if err == nil && fault != nil {
		whole := f.refusal(file, v.key(0), fault)
		if err = file.broken; err == nil {
			_, err = in.Take(ctx, []Record{whole})
		}
	}
	if err != nil {
		return nil, err
	}
	v.finished = !v.resumed && in.converter.refused == refused
	return v, f.ledger.save(ctx, v)
}

// identify finds a file in the ledger, or enters it.
func (f *folder) identify(ctx context.Context, file *file, onlyGrown *version) (*version, error) {
	last, err := onlyGrown, error(nil)
	if last == nil {
		if last, err = f.ledger.last(ctx, file.name); err != nil {
			return nil, err
		}
	}
	digest, start := file.digests(last.size)
	grown := last.size < file.size && bytes.Equal(start, last.digest)
	lineEnded := grown && file.endsLine(last.size)
	if file.broken != nil || (onlyGrown != nil && !grown) {
		return nil, file.broken
	}
	if known, err := f.ledger.find(ctx, file.name, digest); err != nil {
		return nil, err
	} else if known.exists() {
		if known.resumed = known.records > 0; known.finished {
			slog.Info("a file has been read before, and nothing is taken from it again", "source", f.Source.Name, "file", file.name)
		}
		return known, nil
	}
	v := &version{name: file.name, digest: digest, size: file.size, lineage: hex.EncodeToString(digest[:8])}
	head, _, isSequel := strings.Cut(last.lineage, sequelMark)
	switch {
	case grown && last.finished && (last.records == 0 || (byLines(file.format) && lineEnded)):
		if v.records = last.records; isSequel {
			v.lineage = head + sequelMark + v.lineage
		}
	case grown: // it is not known where the new records begin, but their keys will tell
		v.lineage = last.lineage
	case file.format == config.FileCSV && last.exists() && last.age < sequelPeriod:
		// A sender that opens its file anew for each write makes a new one, once the first has been archived.
		header, err := f.headerOf(ctx, file.name, head)
		if err != nil {
			return nil, err
		}
		if header != nil {
			if sequel, err := header.Heads(file.whole()); err != nil {
				return nil, err
			} else if sequel {
				v.lineage = head + sequelMark + v.lineage
			}
		}
	}
	return v, f.ledger.save(ctx, v)
}

// headerOf reads the header of an archived file. It returns nil if that is gone, or has none.
func (f *folder) headerOf(ctx context.Context, name, lineage string) (*document.CSVHead, error) {
	v, err := f.ledger.archivedAs(ctx, name, lineage)
	if err != nil || !v.exists() {
		return nil, err
	}
	var header *document.CSVHead
	archived, err := f.open(ctx, f.inArchive(v.archived), name, v.size)
	if err == nil {
		defer archived.Close()
		header, _ = document.ReadCSVHead(archived.whole(), f.Flow.CSV)
		err = archived.broken
	}
	if errors.Is(err, errIncomplete) {
		return nil, nil
	}
	return header, err
}

// stream commits a file's records from where the ledger says. A fault is one that keeps the whole file from being understood.
func (f *folder) stream(ctx context.Context, in *Intake, file *file, v *version) (fault, err error) {
	var header *document.CSVHead
	if head, _, isSequel := strings.Cut(v.lineage, sequelMark); isSequel {
		if header, err = f.headerOf(ctx, file.name, head); err != nil {
			return nil, err
		} else if header == nil {
			return errors.New("the file has no header, and the one that it continues is gone from the archive; add the header"), nil
		}
	}
	skipped, saved := v.records, time.Now()
	err = in.Stream(ctx, func(yield func(Record, error) bool) {
		var count int64
		for record, err := range f.records(file, header) {
			if fault = err; err != nil {
				return
			}
			if count++; count > skipped {
				place := count
				if byLines(file.format) {
					place = int64(record.Line)
				}
				if record.Key, record.Place = v.key(place), file.name; !yield(record, nil) {
					return
				}
			}
		}
	}, func(count int64) error {
		if v.records = skipped + count; time.Since(saved) < checkpointInterval {
			return nil
		}
		saved = time.Now()
		return f.ledger.save(ctx, v)
	})
	return fault, cmp.Or(err, file.broken)
}
