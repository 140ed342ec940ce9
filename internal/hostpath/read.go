package hostpath

import (
	"errors"
	"io"
	"os"
)

// Read gives consume the regular file that the path leads to now, and fails if the file changes meanwhile.
func (p *Path) Read(consume func(io.Reader) error) error {
	target, err := p.Target()
	if err != nil {
		return err
	}
	// Opening a pipe could wait for ever, and a link here is one that could not be followed.
	before, err := os.Lstat(target)
	if err != nil {
		return err
	}
	if !before.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	text, err := os.Open(target)
	if err != nil {
		return err
	}
	defer text.Close()
	if err := consume(text); err != nil {
		return err
	}
	after, err := text.Stat()
	if err == nil && (!os.SameFile(before, after) || before.Size() != after.Size() || !before.ModTime().Equal(after.ModTime())) {
		return errors.New("it changed while it was being read")
	}
	return err
}
