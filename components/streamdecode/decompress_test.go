package streamdecode_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

const limit = 16 << 20

var methods = []string{"gzip", "zlib", "flate", "zstd"}

func pack(tb testing.TB, method, content string) string {
	tb.Helper()
	var packed bytes.Buffer
	var w io.WriteCloser
	var err error
	switch method {
	case "gzip":
		w, err = gzip.NewWriterLevel(&packed, flate.BestSpeed)
	case "zlib":
		w, err = zlib.NewWriterLevel(&packed, flate.BestSpeed)
	case "flate":
		w, err = flate.NewWriter(&packed, flate.BestSpeed)
	case "zstd":
		w, err = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	}
	require.NoError(tb, err)
	_, err = io.WriteString(w, content)
	require.NoError(tb, err)
	require.NoError(tb, w.Close())
	return packed.String()
}

func TestDecompress(t *testing.T) {
	const row = `{"id":9223372036854775807}`
	for _, method := range methods {
		t.Run(method, func(t *testing.T) {
			h, packed := start(t, keys{"decompress": method}), pack(t, method, row)
			h.decodes(t, packed, row)
			for _, corrupt := range []string{"\xff plain text", packed[:len(packed)-3], packed + "more bytes after it"} {
				h.rejects(t, corrupt, "malformed", "decompress "+method)
				h.decodes(t, packed, row)
			}
			h.rejects(t, pack(t, method, "{"), "malformed", "format json")
			assert.Equal(t, []metrics.Stage{
				{Name: "input", In: 8, Out: 8},
				{Name: "decompress", In: 8, Out: 5, Rejected: map[engine.Reason]int64{"malformed": 3}},
				{Name: "format", In: 5, Out: 4, Rejected: map[engine.Reason]int64{"malformed": 1}},
			}, h.stages(t))
			assert.Contains(t, h.log(), "rejected as malformed: 1 more")
		})
	}
}

func TestTheLimitOnceDecompressed(t *testing.T) {
	for _, method := range []string{"gzip", "zstd"} {
		h := start(t, keys{"decompress": method, "format": "cbor"})
		mebibyte := pack(t, method, strings.Repeat("\x00", 1<<20))
		h.rejects(t, strings.Repeat(mebibyte, 16), "malformed", "format cbor") // so it was decompressed
		h.rejects(t, strings.Repeat(mebibyte, 16)+pack(t, method, "\x00"), "too_large", "16 MiB")
		h.rejects(t, strings.Repeat(mebibyte, 2048), "too_large", "16 MiB")
	}
}

func TestZstdClaimsAreNotBelieved(t *testing.T) {
	const magic, lastBlock = "\x28\xb5\x2f\xfd", "\x11\x00\x00{}"
	h := start(t, keys{"decompress": "zstd"})
	h.decodes(t, magic+"\x00\x70"+lastBlock, "{}")                                          // a window of 16 MiB
	h.rejects(t, magic+"\x00\xa0"+lastBlock, "too_large", "window")                         // of 1 GiB
	h.rejects(t, magic+"\xe0\x00\x00\x00\x00\x00\x01\x00\x00"+lastBlock, "too_large", "16") // content of 1 TiB
}

func TestAnOversizedPayloadIsNeverKept(t *testing.T) {
	h := start(t, keys{"interval": "1h"})
	h.rejects(t, strings.Repeat(" ", limit+1), "too_large", "16 MiB")
	assert.Empty(t, h.take(types.False))
}
