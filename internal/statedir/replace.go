package statedir

import (
	"errors"
	"io"
	"os"
)

// Replace gives a file what write writes, whole or not at all.
func (d *Dir) Replace(name string, write func(io.Writer) error) error {
	commit, err := d.Stage(name, 0, write)
	if err != nil {
		return err
	}
	return commit()
}

// Stage is Replace in two parts. It keeps about the last inMemory bytes of the file in memory, so
// for a file of up to that size only commit waits for the disk.
// Call commit once, and before the same name is staged again.
func (d *Dir) Stage(name string, inMemory int64, write func(io.Writer) error) (commit func() error, err error) {
	// The lock makes one name enough, so crashes leave no pile of temporary files.
	staged := name + ".tmp"
	file, err := d.OpenFile(staged, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return nil, err
	}
	discard := func(cause error) error {
		_ = file.Close()
		_ = d.Remove(staged) // failing that, the next attempt writes over it
		return cause
	}
	buffered := &spool{file: file, mostFullBlocks: int(inMemory / blockBytes)}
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
		if err := d.disk.Rename(d.Path(staged), d.Path(name)); err != nil {
			return discard(err)
		}
		d.Sync()
		return nil
	}, nil
}

const blockBytes = 64 << 10

// spool keeps the end of a file in memory. On slow flash even a write to the page cache can wait for seconds.
type spool struct {
	file           io.Writer
	blocks         [][]byte
	mostFullBlocks int
}

func (s *spool) Write(p []byte) (written int, err error) {
	for written < len(p) {
		if len(s.blocks) == 0 || len(s.blocks[len(s.blocks)-1]) == blockBytes {
			if err := s.addBlock(); err != nil {
				return written, err
			}
		}
		last := &s.blocks[len(s.blocks)-1]
		n := min(len(p)-written, blockBytes-len(*last))
		*last = append(*last, p[written:written+n]...)
		written += n
	}
	return written, nil
}

// addBlock uses the oldest block again, if that has to go to the file.
func (s *spool) addBlock() error {
	if len(s.blocks) <= s.mostFullBlocks {
		s.blocks = append(s.blocks, make([]byte, 0, blockBytes))
		return nil
	}
	oldest := s.blocks[0]
	err := s.drainTo(s.mostFullBlocks)
	s.blocks = append(s.blocks, oldest[:0])
	return err
}

func (s *spool) drainTo(blocks int) error {
	for len(s.blocks) > blocks {
		if _, err := s.file.Write(s.blocks[0]); err != nil {
			return err
		}
		s.blocks[0] = nil
		s.blocks = s.blocks[1:]
	}
	return nil
}
