package kafkaclient

import (
	"bytes"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestABatchUnpacksUpToTheLimit(t *testing.T) {
	pack := func(codec kgo.CompressionCodec, data []byte) ([]byte, kgo.CompressionCodecType) {
		compressor, err := kgo.DefaultCompressor(codec)
		require.NoError(t, err)
		return compressor.Compress(new(bytes.Buffer), data)
	}
	rows, tooMany := bytes.Repeat([]byte(`{"n":1}`), 20_000), make([]byte, LongestBatch+1)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		packed, kind := pack(codec, rows)
		got, err := unpack(packed, kind)
		require.NoError(t, err, kind)
		assert.Equal(t, rows, got, kind)
		_, err = unpack(packed[:len(packed)/2], kind)
		require.Error(t, err, kind)
		_, err = unpack(pack(codec, tooMany))
		require.ErrorIs(t, err, ErrBatchTooLarge, kind)
	}
	got, err := unpack(xerial.Encode(nil, rows), kgo.CodecSnappy)
	require.NoError(t, err)
	assert.Equal(t, rows, got, "as Java frames snappy")
}

func TestAFetchUnpacksToNoMoreThanItsShare(t *testing.T) {
	var u Unpacker
	packed := xerial.Encode(nil, make([]byte, unpackedPerFetch/2))
	for range 2 {
		u.OnBrokerRead(kgo.BrokerMetadata{}, kmsg.Fetch.Int16(), 0, 0, 0, nil)
		for _, want := range []error{nil, nil, ErrPutOff} {
			_, err := u.Decompress(packed, kgo.CodecSnappy)
			require.ErrorIs(t, err, want)
		}
	}
}
