package streamtofile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/weirsql/weir/sinks/internal/body"
)

const (
	// mostOpen bounds the files that stay open from one batch to the next.
	mostOpen = 64
	// mostHeaderBytes bounds the first line of a CSV file that is continued.
	mostHeaderBytes = 1 << 20
)

// file is one that rows go to.
type file struct {
	*os.File
	info os.FileInfo
	// header is nil unless it is a CSV file that has one, and lacksNewline is set if its last line has no end.
	header       *body.Header
	lacksNewline bool
}

var errIrregular = errors.New("it is not a regular file")

// open returns a file as it is now. It sees that someone has moved, removed or cut the one that was open.
func (w *writer) open(path string) (*file, error) {
	if f := w.files[path]; f != nil {
		info, err := os.Stat(path)
		if err == nil && os.SameFile(info, f.info) && info.Size() >= f.info.Size() {
			f.info = info
			return f, nil
		}
		w.closeFile(path)
	}
	if len(w.files) >= mostOpen {
		w.closeFiles()
	}
	target, err := w.resolve(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return nil, err
	}
	f := new(file)
	f.File, err = os.OpenFile(target, os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o640)
	if err != nil {
		return nil, err
	}
	if err := f.inspect(w.isCSV); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	w.files[path] = f
	return f, nil
}

func (f *file) inspect(isCSV bool) (err error) {
	f.info, err = f.Stat()
	switch {
	case err != nil:
		return err
	case !f.info.Mode().IsRegular():
		return fmt.Errorf("%s: %w", f.Name(), errIrregular)
	case f.info.Size() == 0:
		return nil
	}
	var last [1]byte
	_, err = f.ReadAt(last[:], f.info.Size()-1)
	f.lacksNewline = last[0] != '\n'
	if !isCSV {
		return err
	}
	if names, err := csv.NewReader(io.NewSectionReader(f, 0, mostHeaderBytes)).Read(); err == nil {
		f.header = body.NewHeader(names)
	}
	return err
}

func (w *writer) appendTo(path string, lines []byte, cut int) (err error) {
	if len(lines) == 0 {
		return nil
	}
	f := w.files[path]
	if f == nil { // the batch has more files than stay open
		f, err = w.open(path)
		if err != nil {
			return err
		}
		defer w.closeFile(path) // whose header is still to come
	}
	if cut > 0 {
		if err := f.Truncate(f.info.Size() - int64(cut)); err != nil {
			return err
		}
	}
	if _, err := f.Write(lines); err != nil {
		return err
	}
	return w.ledger.sync(f)
}

func (w *writer) closeFile(path string) {
	if f := w.files[path]; f != nil {
		_ = f.Close() // each write has had its own error
		delete(w.files, path)
	}
}

func (w *writer) closeFiles() {
	for path := range w.files {
		w.closeFile(path)
	}
}
