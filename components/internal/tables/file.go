package tables

import (
	"context"
	"errors"
	"io"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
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
	return f.Read(consume)
}
