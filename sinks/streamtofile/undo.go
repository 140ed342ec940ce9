package streamtofile

import (
	"cmp"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"syscall"
)

// markBytes is how much of a file, on each side of where a batch begins, tells it from another of that name.
// Its inode would not: a new file often gets the number of one that was removed, and FAT keeps none.
const markBytes = 256

// fileEnd is a file's size before a batch, and how much that batch adds.
type fileEnd struct {
	path        string
	size, added int64
	// sumBefore is the checksum of the file's last bytes, and start the first that the batch adds. An entry with no start has neither.
	sumBefore uint32
	start     []byte
	// replaced is what the file had beyond size, such as the bracket of an array.
	replaced []byte
}

// endOf describes a file that is about to get these lines, in the place of its last bytes.
func endOf(f *file, lines, replaced []byte) (end fileEnd, err error) {
	end = fileEnd{path: f.Name(), size: f.info.Size() - int64(len(replaced)), replaced: replaced, added: int64(len(lines)), start: lines[:min(len(lines), markBytes)]}
	end.sumBefore, err = sumBefore(f.File, end.size)
	return end, err
}

func sumBefore(f *os.File, end int64) (uint32, error) {
	last := make([]byte, min(end, markBytes))
	_, err := f.ReadAt(last, end-int64(len(last)))
	return crc32.ChecksumIEEE(last), err
}

// undo removes from each file what it has of a batch.
func undo(ends []fileEnd) (err error) {
	for _, end := range ends {
		err = cmp.Or(err, end.undo())
	}
	return err
}

func (end *fileEnd) undo() error {
	info, err := os.Stat(end.path)
	// One that is longer has since been written by someone else.
	if err != nil || !info.Mode().IsRegular() || info.Size() < end.size || info.Size() == end.size && len(end.replaced) == 0 || info.Size() > end.size+end.added {
		return nil
	}
	f, err := os.OpenFile(end.path, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	isSame, err := end.isIn(f)
	if err != nil || !isSame {
		return err
	}
	if err := f.Truncate(end.size); err != nil {
		return err
	}
	_, err = f.WriteAt(end.replaced, end.size)
	return err
}

// isIn reports whether a file is the one that the batch was added to.
func (end *fileEnd) isIn(f *os.File) (bool, error) {
	if len(end.start) == 0 {
		return true, nil
	}
	sum, err := sumBefore(f, end.size)
	if err != nil {
		return false, err
	}
	start := make([]byte, len(end.start))
	count, err := f.ReadAt(start, end.size)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	for i, b := range start[:count] {
		if b != end.start[i] && b != 0 { // a power cut can leave zeros in the place of what was written
			return false, nil
		}
	}
	return sum == end.sumBefore, nil
}
