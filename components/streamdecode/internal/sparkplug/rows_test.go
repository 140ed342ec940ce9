package sparkplug

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/internal/stream"
)

var dataSet = nested(17, varint(1, 2), nested(2, "n"), nested(2, "s"), varint(3, 2), nested(3, "\x0c"),
	nested(4, nested(1, varint(1, 65531)), nested(1, nested(6, "a"))), nested(4, nested(1), nested(1, nested(6, "b"))))

func TestEachTypeIsReadByItsBirth(t *testing.T) {
	for _, c := range []struct {
		datatype    uint64
		value, want string
	}{
		{1, intValue(251), "-5"}, {1, intValue(minusFive), "-5"}, {1, intValue(127), "127"}, {2, intValue(65531), "-5"}, {2, intValue(minusFive), "-5"},
		{3, intValue(minusFive), "-5"}, {3, intValue(math.MaxUint64 - 4), "-5"}, {4, longValue(math.MaxUint64 - 4), "-5"}, {4, longValue(minusFive), "4294967291"},
		{5, intValue(251), "251"}, {6, intValue(65531), "65531"}, {7, intValue(minusFive), "4294967291"}, {7, longValue(minusFive), "4294967291"},
		{8, longValue(math.MaxUint64), "18446744073709551615"},
		{9, floatValue(21.3), "21.3"}, {10, doubleValue(-2), "-2.0"}, {10, doubleValue(math.NaN()), "null"}, {11, varint(14, 1), "true"},
		{12, nested(15, "é"), "é"}, {14, nested(15, "t"), "t"}, {15, nested(15, "u"), "u"}, {13, longValue(1500), "1970-01-01T00:00:01.5Z"},
		{17, nested(16, "\xff"), "/w=="}, {18, nested(16, "\xff"), "/w=="}, {3, varint(7, 1) + intValue(9), "null"},
		{16, dataSet, `[{"n":-5,"s":"a"},{"n":null,"s":"b"}]`},
		{22, nested(16, "\xfb\x01"), "[-5,1]"}, {23, nested(16, "\xfb\xff\x00\x01"), "[-5,256]"}, {24, nested(16, "\xfb\xff\xff\xff"), "[-5]"},
		{25, nested(16, "\xfb\xff\xff\xff\xff\xff\xff\xff"), "[-5]"}, {26, nested(16, "\xfb"), "[251]"}, {27, nested(16), "[]"},
		{28, nested(16, "\xfb\xff\xff\xff"), "[4294967291]"}, {29, nested(16, "\x01\x00\x00\x00\x00\x00\x00\x80"), "[9223372036854775809]"},
		{30, nested(16, "\x00\x00\xc0\x3f"), "[1.5]"}, {31, nested(16, "\x00\x00\x00\x00\x00\x00\xf8\x3f"), "[1.5]"},
		{32, nested(16, "\x03\x00\x00\x00\xbf"), "[true,false,true]"}, {33, nested(16, "a\x00\x00b\x00"), `["a","","b"]`},
		{34, nested(16, "\xe8\x03\x00\x00\x00\x00\x00\x00"), `["1970-01-01T00:00:01Z"]`},
	} {
		p := newPlant(t)
		assert.Equal(t, "birth m "+c.want, p.send("NBIRTH/n", 0, withMetric(named("m"), alias(0), ofType(c.datatype), c.value)))
		assert.Equal(t, "data m "+c.want+"; data m "+c.want, p.send("NDATA/n", 1, withMetric(alias(0), c.value), withMetric(named("m"), c.value)))
	}
}

func TestAValueThatIsNotOfItsTypeSpoilsNoOther(t *testing.T) {
	for datatype, value := range map[uint64]string{1: intValue(300), 4: intValue(minusFive), 5: intValue(256), 3: nested(15, "x"), 12: intValue(1), 99: intValue(1)} {
		got := newPlant(t).send("NBIRTH/n", 0, withMetric(named("m"), ofType(datatype), value), declared("good", 1))
		assert.Regexp(t, `^unresolved m \w+; birth good 0$`, got)
	}
}

func TestTextThatIsNotUTF8SpoilsNoOtherMetric(t *testing.T) {
	const latin1 = "\xb0C"
	p := newPlant(t)
	unit := nested(9, nested(1, "engUnit"), nested(2, varint(1, 12), nested(8, latin1)))
	birth := p.rows(p.message("NBIRTH/n", 0, withMetric(named("t"), alias(1), ofType(3), unit, intValue(5))))
	assert.Contains(t, string(birth), "\"properties\":{\"engUnit\":\"\ufffdC\"}")
	assert.Equal(t, "unresolved s sEM=; unresolved a sEMA; unresolved sEM=; data t 6", p.send("NDATA/n", 1,
		withMetric(named("s"), nested(15, latin1)), withMetric(named("a"), ofType(33), nested(16, latin1+"\x00")),
		withMetric(alias(9), nested(15, latin1)), update(1, 6),
	))
}

func TestTheColumnsOfARow(t *testing.T) {
	p := newPlant(t)
	p.send("DBIRTH/n/d", 1, declared("t", 7))
	quality := nested(9, nested(1, "Quality"), nested(1, "in"), nested(2, varint(1, 3), varint(3, minusFive)), nested(2, varint(1, 21), nested(10, nested(1))))
	got := p.rows(p.message("DDATA/n/d", 3, withMetric(alias(7), varint(3, 1000), varint(5, 1), quality, intValue(1)), update(8, 2)))
	assert.JSONEq(t, `[
		{"event":"gap","groupId":"g","nodeId":"n","deviceId":"","time":"2023-11-14T22:13:20.002Z","missed":1},
		{"event":"data","groupId":"g","nodeId":"n","deviceId":"d","time":"1970-01-01T00:00:01Z","metric":"t","value":1,"datatype":"Int32",
		 "historical":true,"properties":{"Quality":-5,"in":[{}]}},
		{"event":"unresolved","groupId":"g","nodeId":"n","deviceId":"d","time":"2023-11-14T22:13:20.002Z","alias":8,"raw":2,
		 "cause":"no birth has given its alias to one metric","historical":false}]`, string(got))
	assert.JSONEq(t, `[{"event":"death","groupId":"g","nodeId":"other","deviceId":"","time":"2026-01-01T00:00:00Z"}]`, string(p.rows(p.message("NDEATH/other", 0, bdSeq(1)))))
	assert.Equal(t, "body AQ==", p.send("NDATA/n", 4, nested(5, "\x01")))
}

func TestTheMembersOfATemplateAreMetrics(t *testing.T) {
	p := newPlant(t)
	members := declared("rpm", 2) + withMetric(named("fan"), ofType(19), nested(18, withMetric(named("tilt"), ofType(1), intValue(1))))
	assert.Equal(t, "birth m1/rpm 0; birth m1/fan/tilt 1; birth after 0", p.send("NBIRTH/n", 0,
		withMetric(named("Motor"), ofType(19), nested(18, declared("rpm", 9), varint(5, 1))),
		withMetric(named("m1"), alias(1), ofType(19), nested(18, members, nested(4, "Motor"))), declared("after", 3)))
	assert.Equal(t, "data m1/fan/tilt -5; data m1/rpm -5", p.send("NDATA/n", 1,
		withMetric(alias(1), nested(18, withMetric(named("fan"), nested(18, withMetric(named("tilt"), intValue(251)))), update(2, minusFive)))))
}

func compressed(t *testing.T, algorithm, inner string) string {
	t.Helper()
	var body bytes.Buffer
	var w io.WriteCloser = zlib.NewWriter(&body)
	if algorithm == "GZIP" {
		w = gzip.NewWriter(&body)
	}
	_, err := io.WriteString(w, inner)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return withMetric(named("algorithm"), ofType(12), nested(15, algorithm)) + nested(4, "SPBV1.0_COMPRESSED") + nested(5, body.String())
}

func TestCompressedPayloads(t *testing.T) {
	p := newPlant(t)
	for _, algorithm := range []string{"", "DEFLATE", "GZIP"} {
		assert.Equal(t, "birth t 0", p.send("NBIRTH/n", 0, compressed(t, algorithm, declared("t", 1))))
	}
	require.ErrorContains(t, p.refusal(p.message("NDATA/n", 1, compressed(t, "LZ4", ""))), `"LZ4"`)
	require.ErrorAs(t, p.refusal(p.message("NDATA/n", 1, compressed(t, "GZIP", strings.Repeat("\x00", payload.MaxBytes+1)))), new(payload.LimitError))
}

func TestCorruptPayloadsAreRefused(t *testing.T) {
	p := newPlant(t)
	deepTemplate, deepProperties := "", ""
	for range payload.MaxDepth + 1 {
		deepTemplate = withMetric(named("m"), nested(18, deepTemplate))
		deepProperties = nested(1, "k") + nested(2, nested(9, deepProperties))
	}
	for encoded, cause := range map[string]string{
		"": "empty", varint(9, 1): "no field", `{"a":1}`: "not protobuf", declared("t", 1)[:5]: "cut short", nested(1, "x"): "wrong wire type",
		withMetric(named("\xff"), floatValue(1)):                                    "not UTF-8",
		withMetric(named("m"), ofType(23), nested(16, "\x01")):                      "not a multiple of 2",
		withMetric(named("m"), ofType(32), nested(16, "\xff\xff\xff\xff\x00")):      "BooleanArray is cut short",
		withMetric(named("m"), nested(17, nested(2, "a"), varint(3, 1), nested(4))): "differ in number",
		withMetric(named("m"), nested(9, nested(1, "k"))):                           "differ in number",
		withMetric(named("m"), nested(9, deepProperties)):                           "limit of 128",
		withMetric(named(strings.Repeat("n", 1025))):                                "limit of 1024 bytes",
		deepTemplate: "limit of 128",
	} {
		require.ErrorContains(t, p.refusal(&stream.Message{Topic: "spBv1.0/g/NDATA/n", Data: []byte(encoded)}), cause)
	}
}

func TestTopics(t *testing.T) {
	p := newPlant(t)
	for _, topic := range []string{"spBv1.0/STATE/scada", "STATE/scada", "spBv1.0/g/NCMD/n", "spBv1.0/g/DCMD/n/d"} {
		assert.Equal(t, "[]", string(p.rows(&stream.Message{Topic: topic, Data: []byte(`{"online":true}`)})), topic)
	}
	for _, topic := range []string{"", "a/b", "spAv1.0/g/NDATA/n", "g/NDATA/n", "spBv1.0/g/NDATA/n/d", "spBv1.0/g/DDATA/n", "spBv1.0/g/DDATA/n/", "spBv1.0/g/DDATA/n/d/e", "spBv1.0//NDATA/n", "spBv1.0/g/DATA/n"} {
		require.ErrorContains(t, p.refusal(&stream.Message{Topic: topic, Data: []byte(declared("t", 1))}), "topic", topic)
	}
}

// FuzzMessages checks that any birth, and any message after it, gives rows or an error, and that what was learnt can be stored.
func FuzzMessages(f *testing.F) {
	f.Add(declared("t", 1)+bdSeq(1), "NDATA/n", update(1, minusFive)+varint(3, 4))
	f.Add(withMetric(named("m"), alias(1), nested(18, declared("a", 2))), "NDATA/n", withMetric(alias(1), nested(18, update(2, 1))))
	f.Add(withMetric(named("m"), dataSet, nested(9, nested(1, "k"), nested(2, nested(8, "v")))), "NDEATH/n", bdSeq(1))
	f.Add(withMetric(named("m"), ofType(32), nested(16, "\x01\x00\x00\x00\x80")), "DBIRTH/n/d", withMetric(named("m"), ofType(30), nested(16, "abcd")))
	f.Fuzz(func(t *testing.T, birth, topic, later string) {
		var d Decoder
		for _, m := range []stream.Message{{Topic: "spBv1.0/g/NBIRTH/n", Data: []byte(birth)}, {Topic: "spBv1.0/g/" + topic, Data: []byte(later)}} {
			decoded, err := d.Decode(&m, roomy, received)
			if err == nil {
				_, err = payload.Parse(decoded.Rows)
				require.NoError(t, err, "%s", decoded.Rows)
			}
		}
		stored := d.store.pending.AppendTo(nil)
		read, err := parseRecord(stored)
		require.NoError(t, err)
		require.Equal(t, stored, read.AppendTo(nil))
		_, _ = parseRecord([]byte(later))
	})
}
