// Package logs is the log of a server whose level and outputs can be changed while it runs.
package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/weirsql/weir/internal/secret"
)

// Level is how much a line matters.
type Level int

// The levels.
const (
	Debug Level = iota
	Info
	Warn
	quiet
)

var levels = map[string]Level{"debug": Debug, "info": Info, "warn": Warn, "error": quiet, "fatal": quiet, "panic": quiet}

// largestFile is the size at which the file is renamed to NAME.1, in place of the one before.
const largestFile = 8 << 20

// Log is safe for concurrent use.
type Log struct {
	console io.Writer
	path    string

	mu             sync.Mutex
	level          Level
	isDebug, muted bool
	file           *os.File
	size           int64
}

// New returns a log at the level Info, that goes to console alone. path is that of its file, if it is to have one.
func New(console io.Writer, path string) *Log { return &Log{console: console, path: path, level: Info} }

// Settings are changes to a log. A nil one leaves it as it is.
type Settings struct {
	Level   *string `json:"logLevel"`
	Debug   *bool   `json:"debug"`
	Console *bool   `json:"consoleLog"`
	File    *bool   `json:"fileLog"`
}

// Set makes all the changes, or none.
func (l *Log) Set(s Settings) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	level, known := l.level, true
	if s.Level != nil {
		level, known = levels[strings.ToLower(*s.Level)]
	}
	if !known {
		return errors.New("logLevel must be debug, info, warn, error, fatal or panic")
	}
	if s.File != nil && *s.File && l.file == nil {
		if err := l.open(); err != nil {
			return err
		}
	}
	if s.File != nil && !*s.File {
		l.closeFile()
	}
	l.level, l.isDebug = level, *cmp.Or(s.Debug, &l.isDebug)
	if s.Console != nil {
		l.muted = !*s.Console
	}
	return nil
}

func (l *Log) open() error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.file = file
	l.size, err = file.Seek(0, io.SeekEnd)
	return err
}

func (l *Log) closeFile() {
	if l.file != nil {
		_ = l.file.Close() // there is nobody to tell
		l.file = nil
	}
}

// Close closes the file. The console goes on.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeFile()
}

// Printf writes one line, if its level is shown.
func (l *Log) Printf(level Level, format string, args ...any) {
	l.mu.Lock()
	isShown := l.isDebug || level >= l.level
	l.mu.Unlock()
	if isShown {
		text := secret.Hide(fmt.Sprintf(format, args...))
		_, _ = fmt.Fprintf(l, "weir: ekuiper: %s\n", strings.ReplaceAll(text, "\n", "; ")) // there is nobody to tell
	}
}

// Write takes whole lines, whatever the level.
func (l *Log) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil && l.size > largestFile {
		l.closeFile()
		if err := errors.Join(os.Rename(l.path, l.path+".1"), l.open()); err != nil {
			_, _ = fmt.Fprintf(l.console, "weir: ekuiper: the log file: %v\n", err)
		}
	}
	if l.file != nil {
		written, _ := l.file.WriteString(secret.Hide(string(lines))) // a full disk must not silence the console
		l.size += int64(written)
	}
	if l.muted {
		return len(lines), nil
	}
	return l.console.Write(lines)
}
