// Package logs sets up the process's own log, and the separate ones of calls and senders.
package logs

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"gopkg.in/natefinch/lumberjack.v2"
)

// Format is how lines are written.
type Format string

// The two formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// MarshalText gives the format's name.
func (f Format) MarshalText() ([]byte, error) { return []byte(f), nil }

// UnmarshalText reads a format's name.
func (f *Format) UnmarshalText(text []byte) error {
	if *f = Format(text); *f != Text && *f != JSON {
		return errors.New("write text or json")
	}
	return nil
}

func (f Format) logger(to io.Writer, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if f == JSON {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}

// Options say what is logged, and where.
type Options struct {
	Format               Format
	Level                slog.Level
	CallFile, SenderFile string
	FileMiB              int // a file is rotated at this size
	OldFiles             int // how many rotated files of each are kept
}

// Logs are the open logs. Calls and Senders are nil when they are off, so that no line is even put together.
type Logs struct {
	Main, Calls, Senders *slog.Logger

	options Options
	files   map[string]*lumberjack.Logger
}

// Open starts the logs. At the level debug, calls and senders without a file join the main one.
func Open(main io.Writer, options Options) (*Logs, error) {
	if options.FileMiB < 1 || options.OldFiles < 1 {
		return nil, errors.New("--log-file-size and --log-files must be at least 1")
	}
	l := &Logs{Main: options.Format.logger(main, options.Level), options: options, files: map[string]*lumberjack.Logger{}}
	var err error
	if l.Calls, err = l.separate(options.CallFile); err == nil {
		l.Senders, err = l.separate(options.SenderFile)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Logs) separate(name string) (*slog.Logger, error) {
	if name == "" {
		if l.options.Level <= slog.LevelDebug {
			return l.Main, nil
		}
		return nil, nil
	}
	path, err := filepath.Abs(name)
	if err == nil && l.files[path] == nil { // two writers would rotate a shared file from under each other
		l.files[path] = &lumberjack.Logger{Filename: path, MaxSize: l.options.FileMiB, MaxBackups: l.options.OldFiles}
		err = checkWritable(l.files[path])
	}
	if err != nil {
		return nil, fmt.Errorf("open the log %s: %w; name a file that the hub may write", name, err)
	}
	return l.options.Format.logger(l.files[path], slog.LevelInfo), nil
}

// checkWritable refuses all but a plain file: the rotator would rename a folder or a device, and put a file in its place.
func checkWritable(file *lumberjack.Logger) error {
	if info, err := os.Lstat(file.Filename); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a plain file")
	}
	_, err := file.Write(nil)
	return err
}

// Close closes the files.
func (l *Logs) Close() {
	for _, file := range l.files {
		file.Close()
	}
}
