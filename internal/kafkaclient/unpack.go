package kafkaclient

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/engine"
)

const (
	// LongestBatch leaves room for a message that is too large, which then spoils no other.
	LongestBatch = engine.MaxMessageBytes + 4<<20
	// unpackedPerFetch is where a response is cut short. The client asks again for the rest.
	unpackedPerFetch = 4 << 20
)

var (
	// ErrPutOff is no fault: the client asks for the batch again.
	ErrPutOff = errors.New("the batch is left for the next fetch")
	// ErrBatchTooLarge stops its partition. Its text is to be followed by what ends that.
	ErrBatchTooLarge = fmt.Errorf("a producer's batch is over the limit of %d MiB, and reading stops there", LongestBatch>>20)
)

// IsTooLarge reports whether a fetch has failed for a batch that is so, packed or not.
func IsTooLarge(err error) bool {
	return err != nil && (errors.Is(err, ErrBatchTooLarge) || strings.Contains(err.Error(), "invalid large response size"))
}

// Unpacker bounds what a fetch comes to in memory. The client's own would unpack all of it, at up to 2 GiB a batch.
type Unpacker struct{ spent atomic.Int64 }

// OnBrokerRead is the hook by which it hears of each fetch.
func (u *Unpacker) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.Fetch.Int16() {
		u.spent.Store(0)
	}
}

// Decompress implements [kgo.Decompressor].
func (u *Unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.spent.Load() >= unpackedPerFetch {
		return nil, ErrPutOff
	}
	data, err := unpack(packed, codec)
	if errors.Is(err, ErrBatchTooLarge) {
		time.Sleep(time.Second / 2) // the client asks for it again at once
	}
	u.spent.Add(int64(len(data)))
	return data, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(LongestBatch))
})

func unpack(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	switch codec {
	case kgo.CodecGzip:
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return readBatch(reader)
	case kgo.CodecLz4:
		return readBatch(lz4.NewReader(bytes.NewReader(packed)))
	case kgo.CodecSnappy:
		for room := 4*len(packed) + 1; ; room *= 2 {
			data, err := xerial.DecodeCapped(make([]byte, min(room, LongestBatch)), packed)
			if !errors.Is(err, xerial.ErrDstTooSmall) {
				return data, err
			} else if room >= LongestBatch {
				return nil, ErrBatchTooLarge
			}
		}
	case kgo.CodecZstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		data, err := decoder.DecodeAll(packed, nil)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
			return nil, ErrBatchTooLarge
		}
		return data, err
	}
	return nil, fmt.Errorf("a batch has the unknown compression %d", codec)
}

func readBatch(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, LongestBatch+1))
	if len(data) > LongestBatch {
		return nil, ErrBatchTooLarge
	}
	return data, err
}
