package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

const (
	progressInterval = 250 * time.Millisecond
	rowsPerClockRead = 1024
	clearLine        = "\r\x1b[K"
)

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// progress keeps one line on a terminal up to date.
type progress struct {
	terminal io.Writer // nil to show nothing
	in       *input
	rows     int64
	updated  time.Time
	visible  bool
	midLine  bool
}

func newProgress(in *input, stderr io.Writer) *progress {
	p := &progress{in: in, updated: time.Now()}
	if isTerminal(stderr) && !isTerminal(in.source) && os.Getenv("TERM") != "dumb" {
		p.terminal = stderr
	}
	return p
}

func (p *progress) addRow() {
	if p.rows++; p.rows%rowsPerClockRead == 0 {
		p.show()
	}
}

func (p *progress) show() {
	if p.terminal == nil || p.midLine || time.Since(p.updated) < progressInterval {
		return
	}
	line := counted(p.rows, "row") + " read"
	if p.in.isRegular() && p.in.info.Size() > 0 {
		line += fmt.Sprintf(", %d%%", min(100, 100*p.in.read/p.in.info.Size()))
	}
	_, err := io.WriteString(p.terminal, clearLine+line)
	p.updated, p.visible = time.Now(), err == nil
}

func (p *progress) clear() {
	if p.visible {
		_, err := io.WriteString(p.terminal, clearLine)
		p.visible = err != nil
	}
}

// around returns a writer to w that first clears the line, if they share the terminal.
func (p *progress) around(w io.Writer) io.Writer {
	if p.terminal == nil || !isTerminal(w) {
		return w
	}
	return clearingWriter{p, w}
}

type clearingWriter struct {
	progress *progress
	out      io.Writer
}

func (c clearingWriter) Write(p []byte) (int, error) {
	c.progress.clear()
	// Buffered output may end within a line, which showing progress would erase.
	c.progress.midLine = len(p) > 0 && p[len(p)-1] != '\n'
	return c.out.Write(p)
}
