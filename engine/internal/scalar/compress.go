package scalar

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

var compressionFunctions = map[string]native{
	"compress":   taking("text, text", Doc{"s, method", "Text compressed by 'zlib', 'gzip', 'flate' or 'zstd', in base64"}, prepared(1, compressionNamed, compress)),
	"decompress": taking("text, text", Doc{"data, method", "The text that compress was given"}, prepared(1, compressionNamed, decompress)),
}

// compression is one method. Its compressors are pooled, since each takes about a megabyte.
type compression struct {
	compressors sync.Pool
	open        func(io.Reader) (io.ReadCloser, error)
}

type compressor interface {
	io.WriteCloser
	Reset(io.Writer)
}

var compressions = map[string]*compression{
	"zlib":  {sync.Pool{New: func() any { return zlib.NewWriter(nil) }}, zlib.NewReader},
	"gzip":  {sync.Pool{New: func() any { return gzip.NewWriter(nil) }}, func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }},
	"flate": {sync.Pool{New: newFlateCompressor}, func(r io.Reader) (io.ReadCloser, error) { return flate.NewReader(r), nil }},
	"zstd":  {sync.Pool{New: newZstdCompressor}, openZstd},
}

func newFlateCompressor() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // it fails only for a bad level
	return w
}

// newZstdCompressor gives one that starts no goroutine.
func newZstdCompressor() any {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true)) // it fails only for a bad option
	return w
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(value.MaxBytes))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func compressionNamed(name string) (*compression, error) {
	if method := compressions[name]; method != nil {
		return method, nil
	}
	return nil, fmt.Errorf("the method is %.20q, and must be 'zlib', 'gzip', 'flate' or 'zstd'", name)
}

func compress(env *eval.Env, method *compression, args []value.Value) value.Value {
	var packed bytes.Buffer
	w := method.compressors.Get().(compressor)
	defer method.compressors.Put(w)
	w.Reset(&packed)
	_, err := io.WriteString(w, args[0].Text())
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		return env.Failf("compress: %w", err)
	}
	return inBase64(env, value.View(packed.Bytes()))
}

func decompress(env *eval.Env, method *compression, args []value.Value) value.Value {
	r, err := method.open(base64.NewDecoder(base64.StdEncoding, strings.NewReader(args[0].Text())))
	if err != nil {
		return env.Failf("decompress: %s: %w", args[0].Describe(), err)
	}
	defer r.Close()
	data, err := io.ReadAll(io.LimitReader(r, value.MaxBytes+1))
	switch {
	case err != nil:
		return env.Failf("decompress: %s: %w", args[0].Describe(), err)
	case env.IsTooLong(int64(len(data))):
		return env.Fail(eval.ErrTooLong)
	}
	return value.Text(value.View(data))
}

func inBase64(env *eval.Env, data string) value.Value {
	return env.KeepText(base64.StdEncoding.AppendEncode(env.Draft(), value.Bytes(data)))
}
