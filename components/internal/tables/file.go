package tables

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/hostpath"
)

// file is a table's origin on disk.
type file struct{ *hostpath.Path }

func newFile(path string, properties types.Properties) (*file, error) {
	if path == "" {
		return nil, errors.New("path is required")
	}
	allowed, err := hostpath.New(path, properties)
	return &file{allowed}, err
}

func (f *file) read(_ context.Context, consume func(io.Reader) error) error {
	target, err := f.Target()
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
