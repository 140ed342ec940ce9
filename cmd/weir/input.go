package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync/atomic"

	"github.com/weirsql/weir/internal/rowfile"
)

// stdinPath stands for standard input.
const stdinPath = "-"

var errInterrupted = errors.New("interrupted")

const windowsDropped = "the results are incomplete, and open windows were dropped"

// interruption returns the error for a signal that came after a line of last.
// There is none over pipes, which may have no other end.
func interruption(inputs []*input, last *input, line int, consequence string) error {
	if !slices.ContainsFunc(inputs, (*input).isRegular) {
		return nil
	}
	return fmt.Errorf("interrupted after line %d of %s; %s", line, last.name, consequence)
}

// input is a file or a pipe whose reading can be interrupted.
type input struct {
	name   string
	source io.Reader
	opened *os.File    // nil for standard input
	info   fs.FileInfo // nil if the source is no file of any kind
	stop   <-chan struct{}
	// interrupt ends the reading, as a signal does.
	interrupt func()
	read      atomic.Int64
	chunk     []byte
}

// openInput opens path, where "" and "-" mean standard input.
func openInput(ctx context.Context, path string, stdin io.Reader) (*input, error) {
	in := &input{name: "standard input", source: stdin}
	if path != "" && path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		in.name, in.source, in.opened = path, file, file
	}
	ctx, in.interrupt = context.WithCancel(ctx)
	in.stop = ctx.Done()
	if file, ok := in.source.(*os.File); ok {
		in.info, _ = file.Stat() // what cannot be examined is read as a pipe
	}
	if in.info != nil && in.info.IsDir() {
		in.close()
		return nil, fmt.Errorf("%s is a directory", in.name)
	}
	return in, nil
}

// openInputs opens all the files, or none.
func openInputs(ctx context.Context, files []namedFile, stdin io.Reader) (inputs []*input, err error) {
	for _, file := range files {
		in, err := openInput(ctx, file.path, stdin)
		if err != nil {
			closeInputs(inputs)
			return nil, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

func closeInputs(inputs []*input) {
	for _, in := range inputs {
		in.close()
	}
}

func (in *input) close() {
	in.interrupt()
	if in.opened != nil {
		_ = in.opened.Close() // nothing was written
	}
}

func (in *input) isTerminal() bool { return isTerminal(in.source) }

// isRegular reports whether all of the input is there already.
func (in *input) isRegular() bool {
	return in.info != nil && in.info.Mode().IsRegular()
}

// rows reads the input, and prints the reader's notes.
func (in *input) rows(options rowfile.Options, stderr io.Writer) *rowfile.Reader {
	options.Name = in.name
	options.Note = func(text string) { note(stderr, "%s: %s", in.name, text) }
	return rowfile.NewReader(in, options)
}

func (in *input) isInterrupted() bool {
	select {
	case <-in.stop:
		return true
	default:
		return false
	}
}

func (in *input) Read(p []byte) (n int, err error) {
	if in.isInterrupted() {
		return 0, errInterrupted
	}
	if in.isRegular() {
		n, err = in.source.Read(p)
	} else {
		n, err = in.await(p)
	}
	in.read.Add(int64(n))
	return n, err
}

// await reads from a pipe. A read cannot be cancelled, so it runs on a
// goroutine that is abandoned, with its own buffer, if the wait ends first.
func (in *input) await(p []byte) (int, error) {
	if len(in.chunk) < len(p) {
		in.chunk = make([]byte, len(p))
	}
	var (
		n    int
		err  error
		done = make(chan struct{})
	)
	go func() {
		defer close(done)
		n, err = in.source.Read(in.chunk[:len(p)])
	}()
	select {
	case <-done:
		return copy(p, in.chunk[:n]), err
	case <-in.stop:
		return 0, errInterrupted
	}
}
