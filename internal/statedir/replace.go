package statedir

import (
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

// Stage is Replace in two parts. Only commit waits for the disk, unless the file is larger than 16 MiB.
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
	buffered := &spool{file: file}
	if err := write(buffered); err != nil {
		return nil, discard(err)
	}
	return func() error {
		if err := buffered.drainTo(0); err != nil {
			return discard(err)
		}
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

const (
	blockBytes = 64 << 10
	mostBlocks = 256
)

// spool keeps the end of a file in memory. On slow flash even a write to the page cache can wait for seconds.
type spool struct {
	file   *os.File
	blocks [][]byte
}

func (s *spool) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if len(s.blocks) == 0 || len(s.blocks[len(s.blocks)-1]) == blockBytes {
			if err := s.drainTo(mostBlocks - 1); err != nil {
				return written, err
			}
			s.blocks = append(s.blocks, make([]byte, 0, blockBytes))
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(p)-written, blockBytes-len(*last))
		*last, written = append(*last, p[written:written+n]...), written+n
	}
	return written, nil
}

func (s *spool) drainTo(blocks int) error {
	for len(s.blocks) > blocks {
		if _, err := s.file.Write(s.blocks[0]); err != nil {
			return err
		}
		s.blocks[0], s.blocks = nil, s.blocks[1:]
	}
	return nil
}
