package weirprom

import (
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const sessions = `{"metadata": {"nodes": [{"id": "q", "type": "x/streamAggregator",
	"configuration": {"sql": "SELECT count(*) FROM s WHERE v > 0 GROUP BY id, SessionWindow('1h')"}}]}}`

func TestCollectorFollowsThePool(t *testing.T) {
	pool := rulego.NewRuleGo()
	defer pool.Stop()
	collector := NewCollector(pool)
	assert.Zero(t, testutil.CollectAndCount(collector))

	busy, err := pool.New("busy", []byte(sessions))
	require.NoError(t, err)
	_, err = pool.New("idle\xff", []byte(sessions))
	require.NoError(t, err)
	busy.OnMsgAndWait(types.NewMsgWithJsonData(`[{"id": 1, "v": 1}, {"id": 2, "v": 1}, {"v": 0}, 7]`))

	require.NoError(t, testutil.CollectAndCompare(collector, strings.NewReader(`
# HELP weir_keys Keys in the node's state.
# TYPE weir_keys gauge
weir_keys{chain="busy",node="q"} 2
weir_keys{chain="idle�",node="q"} 0
# HELP weir_rows_in_total Rows that came in: used, filtered or rejected.
# TYPE weir_rows_in_total counter
weir_rows_in_total{chain="busy",node="q"} 4
weir_rows_in_total{chain="idle�",node="q"} 0
# HELP weir_rows_rejected_total Rows that were rejected, by reason.
# TYPE weir_rows_rejected_total counter
weir_rows_rejected_total{chain="busy",node="q",reason="malformed"} 1
`), "weir_keys", "weir_rows_in_total", "weir_rows_rejected_total", "weir_watermark_lag_seconds", "weir_checkpoint_age_seconds"))
	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	assert.Empty(t, problems)

	pool.Del("busy")
	assert.Equal(t, 1, testutil.CollectAndCount(collector, "weir_node_info"))
}

func TestEveryFigureHasOneSeries(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[node]()) {
		n := node{HasWatermark: true, Durable: true}
		switch figure := reflect.ValueOf(&n).Elem().FieldByIndex(field.Index); {
		case figure.CanInt():
			figure.SetInt(7)
		case figure.Kind() == reflect.Map:
			figure.Set(reflect.MakeMap(field.Type))
			figure.SetMapIndex(reflect.Zero(field.Type.Key()), reflect.ValueOf(int64(7)))
		default:
			continue
		}
		var values []float64
		for _, f := range families {
			f.read(&n, func(value float64, _ ...string) { values = append(values, value) })
		}
		assert.Len(t, slices.DeleteFunc(values, func(v float64) bool { return v != 7 && v != 7e-9 }), 1, field.Name)
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	assertDocumented(t, families, "metrics.md")
	assertDocumented(t, stageFamilies, "decode.md")
	assertDocumented(t, sourceFamilies, "sources.md", "sources/memory.md")
	assertDocumented(t, publisherFamilies, "sources/memory.md")
}

func assertDocumented[T any](t *testing.T, all []family[T], pages ...string) {
	t.Helper()
	var text []byte
	for _, name := range pages {
		page, err := os.ReadFile("../docs/" + name)
		require.NoError(t, err)
		text = append(text, page...)
	}
	for _, f := range all {
		assert.Contains(t, string(text), "`"+regexp.MustCompile(`weir_\w+`).FindString(f.desc.String())+"`")
	}
}

func TestTheRootPackageLinksNoPrometheusClient(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "github.com/weirsql/weir").Output()
	require.NoError(t, err)
	assert.Contains(t, string(linked), "github.com/rulego/rulego/engine\n")
	assert.NotContains(t, string(linked), "prometheus")
}
