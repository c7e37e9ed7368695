package audit

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"millrace/domain"
)

const (
	fileHeader = "millrace archive 1\n"
	// maxFieldBytes is well over any body, and keeps a damaged length from taking all memory.
	maxFieldBytes = 128 << 20
)

// file is one partition of the log, outside the database.
type file struct {
	folder string
	first  domain.Position
	end    Link
}

func (f file) path() string {
	return filepath.Join(f.folder, fmt.Sprintf("events-%012d-%012d.zst", f.first, f.end.Position))
}

// listFiles lists the archive in order. An empty folder stands for the one that each file was written to.
func listFiles(ctx context.Context, db querier, folder string) ([]file, error) {
	rows, _ := db.Query(ctx, `SELECT first, last, hash, folder FROM millrace.archives ORDER BY first`)
	files, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (f file, err error) {
		var hash []byte
		err = row.Scan(&f.first, &f.end.Position, &hash, &f.folder)
		copy(f.end.Hash[:], hash)
		f.folder = cmp.Or(folder, f.folder)
		return f, err
	})
	if err != nil {
		return nil, fmt.Errorf("list the archive: %w", err)
	}
	return files, nil
}

func (f file) read(ctx context.Context, visit visitor) error {
	stored, err := os.Open(f.path())
	if err != nil {
		return fmt.Errorf("read the archive of positions %d to %d: %w: name the folder that holds it with --archive", f.first, f.end.Position, err)
	}
	defer stored.Close()
	return decodeFile(ctx, stored, visit)
}

func decodeFile(ctx context.Context, stored *os.File, visit visitor) error {
	damaged := func(err error) error {
		return fmt.Errorf("the archive %s is damaged (%w): restore it from a copy", stored.Name(), err)
	}
	expanded, err := zstd.NewReader(stored)
	if err != nil {
		return damaged(err)
	}
	defer expanded.Close()
	in := bufio.NewReaderSize(expanded, 1<<16)
	header, err := in.ReadSlice('\n')
	if err != nil {
		return damaged(err)
	}
	if string(header) != fileHeader {
		return fmt.Errorf("%s is not an archive that this Millrace can read: if a newer one wrote it, upgrade", stored.Name())
	}
	var (
		fields, buffers [recordFields][]byte
		r               record
	)
	for ctx.Err() == nil {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		for i := range fields {
			if fields[i], err = readField(in, &buffers[i]); err != nil {
				return damaged(err)
			}
		}
		r = recordOf(fields[:])
		if err := visit(&r); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// readField reads one of what [appendFields] wrote, into a buffer that it grows as needed.
func readField(in io.Reader, buffer *[]byte) ([]byte, error) {
	*buffer = slices.Grow((*buffer)[:0], 4)[:4]
	if _, err := io.ReadFull(in, *buffer); err != nil {
		return nil, err
	}
	length := int(int32(binary.BigEndian.Uint32(*buffer)))
	switch {
	case length == -1:
		return nil, nil
	case length < 0 || length > maxFieldBytes:
		return nil, fmt.Errorf("a field claims %d bytes", length)
	}
	*buffer = slices.Grow((*buffer)[:0], length)[:length]
	_, err := io.ReadFull(in, *buffer)
	return *buffer, err
}

// encodeFile writes the records that read visits, and returns once they are on the disk.
func encodeFile(stored *os.File, read func(visitor) error) error {
	out, err := zstd.NewWriter(stored, zstd.WithEncoderConcurrency(1)) // one core, as a hub may be running
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, fileHeader); err != nil {
		return err
	}
	var buffer []byte
	err = read(func(r *record) error {
		buffer = r.appendTo(buffer[:0])
		_, err := out.Write(buffer)
		return err
	})
	return errors.Join(err, out.Close(), stored.Sync())
}
