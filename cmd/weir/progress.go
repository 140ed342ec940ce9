package main

import (
	"fmt"
	"io"
	"os"
	"slices"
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
	inputs   []*input
	rows     int64
	updated  time.Time
	visible  bool
	midLine  bool
}

func newProgress(inputs []*input, stderr io.Writer) *progress {
	p := &progress{inputs: inputs, updated: time.Now()}
	if isTerminal(stderr) && !slices.ContainsFunc(inputs, (*input).isTerminal) && os.Getenv("TERM") != "dumb" {
		p.terminal = stderr
	}
	return p
}

func (p *progress) addRows(count int) {
	p.rows += int64(count)
	if p.rows%rowsPerClockRead < int64(count) {
		p.show()
	}
}

func (p *progress) show() {
	if p.terminal == nil || p.midLine || time.Since(p.updated) < progressInterval {
		return
	}
	line := counted(p.rows, "row") + " read"
	if read, size := p.bytes(); size > 0 {
		line += fmt.Sprintf(", %d%%", min(100, 100*read/size))
	}
	_, err := io.WriteString(p.terminal, clearLine+line)
	p.updated, p.visible = time.Now(), err == nil
}

// bytes returns a size of 0 if any input's is unknown.
func (p *progress) bytes() (read, size int64) {
	for _, in := range p.inputs {
		if !in.isRegular() {
			return 0, 0
		}
		read, size = read+in.read.Load(), size+in.info.Size()
	}
	return read, size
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
