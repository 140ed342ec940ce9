package streamdecode_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInflux(t *testing.T) {
	h := start(t, keys{"format": "influx"})
	for payload, want := range map[string]string{
		`pump,site=7 a=1,b=-5i,c=18446744073709551615u,d=T,e=FALSE,f="on",g=1e-3 1700000000123456789`: `{"measurement":"pump","site":"7",` +
			`"a":1.0,"b":-5,"c":18446744073709551615,"d":true,"e":false,"f":"on","g":0.001,"time":"2023-11-14T22:13:20.123456789Z"}`,
		`a\ b\,c,k\=\ =v\,\=\  f\ x="say \"hi\", C:\\ =é"`: `{"measurement":"a b,c","k= ":"v,= ","f x":"say \"hi\", C:\\ =é","time":null}`,
		`m,path=a\b s=""`:                  `{"measurement":"m","path":"a\\b","s":"","time":null}`,
		"# note\r\n\r\nm v=1i\r\nn v=2i\n": `{"measurement":"m","v":1,"time":null},{"measurement":"n","v":2,"time":null}`,
		"m s=\"two\nlines\"":               `{"measurement":"m","s":"two\nlines","time":null}`,
		"m,time=a,v=b v=1i,measurement=2i": `{"measurement":"m","tag_time":"a","v":"b","field_v":1,"field_measurement":2,"time":null}`,
		"# only a comment\n":               ``,
	} {
		h.decodes(t, payload, "["+want+"]")
	}
	for payload, cause := range map[string]string{
		"": "empty", "m": "line 1", "m,t=1": "line 1", "m ": "line 1", "m v=1,": "line 1", "m v=1\nm v=": "line 2", `m s="open`: "closing quote", "m v=1x": "line 1", "m v=tru": "line 1",
		"m v=-1u": "line 1", "m v=9223372036854775808i": "out of range", "m v=NaN": "line 1", "m v=1 soon": "timestamp", "m v=1 1-2": "timestamp",
		"m v=1\nm v=1,v=2": `point 2: the field "v" comes twice`, "m v=1 \xff": "not UTF-8", `{"a": 1}`: "line 1",
	} {
		h.rejects(t, payload, "malformed", cause)
	}
}

func TestInfluxPrecision(t *testing.T) {
	const want = `[{"measurement":"m","v":1,"time":"2023-11-14T22:13:20Z"}]`
	bySize := start(t, keys{"format": "influx"})
	for precision, count := range map[string]string{"s": "1700000000", "ms": "1700000000000", "us": "1700000000000000", "ns": "1700000000000000000"} {
		bySize.decodes(t, "m v=1i "+count, want)
		start(t, keys{"format": "influx", "precision": precision}).decodes(t, "m v=1i "+count, want)
	}
	seconds := start(t, keys{"format": "influx", "precision": "s"})
	seconds.decodes(t, "m v=1i -60", `[{"measurement":"m","v":1,"time":"1969-12-31T23:59:00Z"}]`)
	seconds.rejects(t, "m v=1i 1700000000000", "malformed", "check precision")

	_, err := load(t, dsl(t, []node{decoder(keys{"format": "influx", "precision": "sec"})}))
	require.ErrorContains(t, err, `precision is "sec"`)
}

func TestInfluxLimits(t *testing.T) {
	h := start(t, keys{"format": "influx"})
	var wide strings.Builder
	wide.WriteString("m v=1")
	for i := range 100_000 {
		fmt.Fprintf(&wide, ",f%d=1", i)
	}
	h.rejects(t, wide.String(), "too_large", "100000 fields")
	h.rejects(t, strings.Repeat("m v=t\n", limit/32), "too_large", "as JSON")

	h.send("m v=1 1 " + strings.Repeat("x", 1<<20))
	assert.Less(t, len(h.only(t, types.Failure).Metadata.GetValue("errorMsg")), 300)
}

func TestSQLReadsInfluxPoints(t *testing.T) {
	query := node{"q", "x/streamTransform", keys{"sql": "SELECT host, hour(time) AS h, idle FROM stream WHERE measurement = 'cpu'"}}
	h := startChain(t, []node{decoder(keys{"format": "influx"}), query}, "d Success q")
	h.send("cpu,host=a idle=97.5 1700000000\nmem,host=a free=1i 1700000000")
	assert.Equal(t, []string{`[{"host":"a","h":22,"idle":97.5}]`}, h.data(types.Success))
}
