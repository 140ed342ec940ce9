package streamkafka

import (
	"bytes"
	"maps"
	"testing"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestBadConfigurationsAreRefused(t *testing.T) {
	for _, c := range []struct {
		keys        sourcetest.Keys
		topic, want string
	}{
		{sourcetest.Keys{"groupId": " "}, "t", "groupId is required"},
		{sourcetest.Keys{"server": " , "}, "t", "must be host:port"},
		{sourcetest.Keys{"server": "SASL_SSL://me:secret@127.0.0.1:1"}, "t", "with no scheme"},
		{sourcetest.Keys{"server": "127.0.0.1:port"}, "t", "server: "},
		{sourcetest.Keys{"start": "newest"}, "t", "earliest or latest"},
		{sourcetest.Keys{"password": "secret"}, "t", "both username and password"},
		{sourcetest.Keys{"mechanism": "scram-sha-256"}, "t", "both username and password"},
		{sourcetest.Keys{"mechanism": "GSSAPI"}, "t", "must be PLAIN"},
		{sourcetest.Keys{"caFile": "ca.pem"}, "t", "need a connection with TLS"},
		{nil, "", "needs a from.path"},
		{nil, "plant.*", "no wildcard"},
		{nil, "a,b", "must be one topic"},
	} {
		keys := sourcetest.Keys{"server": testserver.FreeAddress(t), "groupId": "g"}
		maps.Copy(keys, c.keys)
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: keys, Paths: []string{c.topic}})
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestABatchUnpacksUpToTheLimit(t *testing.T) {
	pack := func(codec kgo.CompressionCodec, data []byte) ([]byte, kgo.CompressionCodecType) {
		compressor, err := kgo.DefaultCompressor(codec)
		require.NoError(t, err)
		return compressor.Compress(new(bytes.Buffer), data)
	}
	rows, tooMany := bytes.Repeat([]byte(`{"n":1}`), 20_000), make([]byte, longestBatch+1)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		packed, kind := pack(codec, rows)
		got, err := unpack(packed, kind)
		require.NoError(t, err, kind)
		assert.Equal(t, rows, got, kind)
		_, err = unpack(packed[:len(packed)/2], kind)
		require.Error(t, err, kind)
		_, err = unpack(pack(codec, tooMany))
		require.ErrorIs(t, err, errBatchTooLarge, kind)
	}
	got, err := unpack(xerial.Encode(nil, rows), kgo.CodecSnappy)
	require.NoError(t, err)
	assert.Equal(t, rows, got, "as Java frames snappy")
}

func TestAFetchUnpacksToNoMoreThanItsShare(t *testing.T) {
	var u unpacker
	packed := xerial.Encode(nil, make([]byte, unpackedPerFetch/2))
	for range 2 {
		u.OnBrokerRead(kgo.BrokerMetadata{}, kmsg.Fetch.Int16(), 0, 0, 0, nil)
		for _, want := range []error{nil, nil, errPutOff} {
			_, err := u.Decompress(packed, kgo.CodecSnappy)
			require.ErrorIs(t, err, want)
		}
	}
}
