package statedir

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// Replace gives a file what write writes, whole or not at all.
func (d *Dir) Replace(name string, write func(io.Writer) error) error {
	commit, err := d.Stage(name, write)
	if err != nil {
		return err
	}
	return commit()
}

// Stage is Replace in two parts, of which only commit waits for the disk.
// Call commit once, and before the same name is staged again.
func (d *Dir) Stage(name string, write func(io.Writer) error) (commit func() error, err error) {
	// The lock makes one name enough, so crashes leave no pile of temporary files.
	staged := d.Path(name + ".tmp")
	file, err := os.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	discard := func(cause error) error {
		_, _ = file.Close(), os.Remove(staged) // the next attempt writes over it
		return cause
	}
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return nil, discard(err)
	}
	if err := buffered.Flush(); err != nil {
		return nil, discard(err)
	}
	return func() error {
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return discard(err)
		}
		if err := os.Rename(staged, d.Path(name)); err != nil {
			return discard(err)
		}
		d.Sync()
		return nil
	}, nil
}
