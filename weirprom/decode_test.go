package weirprom

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/components/streamdecode"
)

func TestCollectorReportsEachStageOfDecoding(t *testing.T) {
	pool := rulego.NewRuleGo()
	defer pool.Stop()
	running, err := pool.New("c", []byte(`{"metadata": {"nodes": [{"id": "d", "type": "x/streamDecode", "configuration": {"interval": "1h", "key": "${msg.id}"}}]}}`))
	require.NoError(t, err)
	for _, payload := range []string{`{"id": 1}`, `{"id": 1}`, `{"id": 2}`, `{`} {
		running.OnMsgAndWait(types.NewMsgWithJsonData(payload))
	}
	series := func(name, kind, help string, values ...string) string {
		text := "# HELP " + name + " " + help + "\n# TYPE " + name + " " + kind + "\n"
		for i, value := range values {
			text += name + `{chain="c",node="d",stage="` + []string{"format", "input", "rate_limit"}[i] + `"} ` + value + "\n"
		}
		return text
	}
	collector := NewCollector(pool)
	require.NoError(t, testutil.CollectAndCompare(collector, strings.NewReader(
		series("weir_decode_in_total", "counter", "What came to a stage of decoding.", "4", "4", "3")+
			series("weir_decode_out_total", "counter", "What went on from a stage of decoding.", "3", "4", "0")+
			series("weir_decode_superseded_total", "counter", "What the rate limit dropped for something later.", "0", "0", "1")+
			series("weir_decode_held", "gauge", "What the rate limit keeps now.", "0", "0", "2")+
			series("weir_decode_rejected_total", "counter", "What a stage of decoding rejected, by reason.")+
			`weir_decode_rejected_total{chain="c",node="d",reason="malformed",stage="format"} 1`+"\n")))
	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestNeitherTheCollectorNorTheRootPackageLinksTheDecoder(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(linked), "github.com/weirsql/weir\n")
	assert.NotRegexp(t, "streamdecode|cbor|msgp|protocompile", string(linked))
}
