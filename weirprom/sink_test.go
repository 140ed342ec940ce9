package weirprom

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "github.com/weirsql/weir/sinks/streamtofile"
)

func TestCollectorReportsSinks(t *testing.T) {
	pool := rulego.NewRuleGo()
	defer pool.Stop()
	running, err := pool.New("c", fmt.Appendf(nil, `{"metadata": {"nodes": [{"id": "s", "type": "x/streamToFile", "configuration": {"path": %q}}]}}`, t.TempDir()+"/rows"))
	require.NoError(t, err)
	running.OnMsgAndWait(types.NewMsgWithJsonData(`[{"id": 1}, {"id": 2}, {"id": 3}, 4, 5]`))
	series := func(name, kind, help string, value int) string {
		return fmt.Sprintf("# HELP weir_sink_%[1]s %[3]s\n# TYPE weir_sink_%[1]s %[2]s\nweir_sink_%[1]s{chain=\"c\",node=\"s\"} %[4]d\n", name, kind, help, value)
	}
	collector := NewCollector(pool)
	require.NoError(t, testutil.CollectAndCompare(collector, strings.NewReader(
		series("up", "gauge", "0 while a sink is in an outage.", 1)+
			series("rows_written_total", "counter", "Rows that a sink has written.", 3)+
			series("rows_refused_total", "counter", "Rows that a sink can never write.", 2)+
			series("rows_repeated_total", "counter", "Rows that came again, and that a sink passed over.", 0)+
			series("writes_total", "counter", "Batches that a sink has written.", 1)+
			series("writes_failed_total", "counter", "Attempts to write that failed.", 0)+
			"# HELP weir_sink_info Always 1. The label is the node's type.\n# TYPE weir_sink_info gauge\n"+
			`weir_sink_info{chain="c",node="s",type="x/streamToFile"} 1`+"\n")))
	problems, err := testutil.CollectAndLint(collector)
	require.NoError(t, err)
	assert.Empty(t, problems)
}
