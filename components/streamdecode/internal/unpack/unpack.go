// Package unpack decompresses payloads, in bounded memory.
package unpack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// Func decompresses a whole payload. It is safe for concurrent use.
type Func func(packed []byte) ([]byte, error)

// ByName holds the methods.
var ByName = map[string]Func{
	"gzip":  streamed(openGzip),
	"zlib":  streamed(openZlib),
	"flate": streamed(openFlate),
	"zstd":  unpackZstd,
}

var (
	errBomb   = payload.LimitError(fmt.Sprintf("once decompressed, the payload is over the limit of %d MiB", payload.MaxBytes>>20))
	errWindow = payload.LimitError(fmt.Sprintf("the payload needs a window over the limit of %d MiB; compress it at level 19 or less, without --long", payload.MaxBytes>>20))
)

// opener starts to read source, with the reader of an earlier payload unless that is nil.
type opener func(used, source io.Reader) (io.Reader, error)

func openGzip(used, source io.Reader) (io.Reader, error) {
	if used == nil {
		return gzip.NewReader(source)
	}
	return used, used.(*gzip.Reader).Reset(source)
}

func openZlib(used, source io.Reader) (io.Reader, error) {
	if used == nil {
		return zlib.NewReader(source)
	}
	return used, used.(zlib.Resetter).Reset(source, nil)
}

func openFlate(used, source io.Reader) (io.Reader, error) {
	if used == nil {
		return flate.NewReader(source), nil
	}
	return used, used.(flate.Resetter).Reset(source, nil)
}

// streamed reuses readers, whose tables and window are far larger than most payloads.
func streamed(open opener) Func {
	var idle sync.Pool
	return func(packed []byte) ([]byte, error) {
		source := bytes.NewReader(packed)
		used, _ := idle.Get().(io.Reader)
		reader, err := open(used, source)
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(io.LimitReader(reader, payload.MaxBytes+1))
		switch {
		case len(content) > payload.MaxBytes:
			return nil, errBomb
		case err != nil:
			return nil, err
		case source.Len() > 0:
			return nil, fmt.Errorf("%d bytes follow the end of the compressed data", source.Len())
		}
		source.Reset(nil) // or the pool would keep the payload
		idle.Put(reader)
		return content, nil
	}
}

// zstdDecoder starts no goroutine, and has no window besides its output, as long as only DecodeAll is used.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(payload.MaxBytes), zstd.WithDecoderLowmem(true))
})

func unpackZstd(packed []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	content, err := decoder.DecodeAll(packed, nil)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errBomb
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		return nil, errWindow
	}
	return content, err
}
