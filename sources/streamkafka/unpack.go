package streamkafka

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/sources/internal/source"
)

const (
	// longestBatch leaves room for a message that is too large, which then spoils no other.
	longestBatch = source.MaxMessageBytes + 4<<20
	// unpackedPerFetch is where a response is cut short. The client asks again for the rest.
	unpackedPerFetch = 4 << 20
)

var (
	errPutOff        = errors.New("the batch is left for the next fetch")
	errBatchTooLarge = fmt.Errorf("a producer's batch is over the limit of %d MiB, and reading stops there until the group's offset is moved past it", longestBatch>>20)
)

// unpacker bounds what a fetch comes to in memory. The client's own would unpack all of it, at up to 2 GiB a batch.
type unpacker struct{ spent atomic.Int64 }

func (u *unpacker) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.Fetch.Int16() {
		u.spent.Store(0)
	}
}

func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.spent.Load() >= unpackedPerFetch {
		return nil, errPutOff
	}
	data, err := unpack(packed, codec)
	if errors.Is(err, errBatchTooLarge) {
		time.Sleep(fetchWait) // the client asks for it again at once
	}
	u.spent.Add(int64(len(data)))
	return data, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxMemory(longestBatch))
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
			data, err := xerial.DecodeCapped(make([]byte, min(room, longestBatch)), packed)
			if !errors.Is(err, xerial.ErrDstTooSmall) {
				return data, err
			} else if room >= longestBatch {
				return nil, errBatchTooLarge
			}
		}
	case kgo.CodecZstd:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		data, err := decoder.DecodeAll(packed, nil)
		if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
			return nil, errBatchTooLarge
		}
		return data, err
	}
	return nil, fmt.Errorf("a batch has the unknown compression %d", codec)
}

func readBatch(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, longestBatch+1))
	if len(data) > longestBatch {
		return nil, errBatchTooLarge
	}
	return data, err
}
