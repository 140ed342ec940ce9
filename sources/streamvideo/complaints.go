package streamvideo

import (
	"slices"
	"strings"
)

const (
	keptLines     = 3
	mostLineBytes = 1024
)

// complaints keeps the last lines of ffmpeg's standard error.
type complaints struct {
	// hide, if set, takes credentials out of a line.
	hide  func(line string) string
	lines []string
	open  []byte
}

func (c *complaints) Write(p []byte) (int, error) {
	for _, b := range p {
		switch {
		case b == '\n':
			c.endLine()
		case len(c.open) < mostLineBytes:
			c.open = append(c.open, b)
		}
	}
	return len(p), nil
}

func (c *complaints) endLine() {
	line := strings.TrimSpace(string(c.open))
	c.open = c.open[:0]
	if c.hide != nil {
		line = c.hide(line)
	}
	if line != "" && !slices.Contains(c.lines, line) {
		c.lines = append(c.lines[max(0, len(c.lines)+1-keptLines):], line)
	}
}

// String is the end of an error's text: nothing, or a colon and the lines.
func (c *complaints) String() string {
	if len(c.lines) == 0 {
		return ""
	}
	return ": " + strings.Join(c.lines, "; ")
}
