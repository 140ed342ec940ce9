//go:build unix

package translate_test

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
)

const benchRows = 500_000

// BenchmarkImported runs whole chains in turn, from a simulator to a file: an imported rule's, and one that is written for Weir.
func BenchmarkImported(b *testing.B) {
	var rows []string
	for i := range 1000 {
		rows = append(rows, fmt.Sprintf(`{"id":"d%d","site":"north","t":%d.5,"h":%d,"volts":3.3,"ok":true,"seq":%d,"ts":1700000000000}`, i, i%100, i%70, i))
	}
	for _, c := range []struct{ name, ekuiper, weir, node, relation string }{
		{"Filter", `SELECT id, t FROM demo WHERE t > 90 AND h < 65`, `SELECT id, t FROM demo WHERE t > 90 AND h < 65`, "x/streamTransform", "Success"},
		{
			"Window", `SELECT id, count(*) AS n, avg(t) AS mean, max(h) AS most FROM demo GROUP BY id, TUMBLINGWINDOW(ms, 100)`,
			`SELECT id, count(*) AS n, avg(t) AS mean, max(h) AS most FROM demo GROUP BY id, TumblingWindow('100ms')`, "x/streamAggregator", "stream_event",
		},
		{
			"Count", `SELECT count(*) AS n, avg(t) AS mean, max(h) AS most FROM demo GROUP BY COUNTWINDOW(100)`,
			`SELECT count(*) AS n, avg(t) AS mean, max(h) AS most FROM demo GROUP BY CountingWindow(100)`, "x/streamAggregator", "stream_event",
		},
	} {
		b.Run(c.name, func(b *testing.B) {
			data, definitions := b.TempDir(), catalog.New()
			definitions.Streams["demo"] = `CREATE STREAM demo () WITH (TYPE = "simulator", EXTRA = '{"interval": "1ns", "data": [` + strings.Join(rows, ",") + `]}')`
			rule := catalog.Rule{ID: "r", SQL: c.ekuiper, Actions: []map[string]catalog.Props{{"file": {"path": "imported.jsonl"}}}}
			translation, err := translate.Rule(definitions, rule, translate.Place{Data: props.Folder(data)})
			require.NoError(b, err)
			imported := bytes.Replace(translation.Chain.JSON, []byte(`"loop"`), fmt.Appendf(nil, `"count": %d, "loop"`, benchRows), 1)
			written := fmt.Appendf(nil, `{"ruleChain": {"id": "r", "root": true}, "metadata": {
				"endpoints": [{"type": "endpoint/streamSimulator", "configuration": {"rate": 0, "count": %d, "rows": [%s]}, "routers": [{"to": {"path": "r:q"}}]}],
				"nodes": [{"id": "q", "type": %q, "configuration": {"sql": %q}}, {"id": "out", "type": "x/streamToFile", "configuration": {"path": %q}}],
				"connections": [{"fromId": "q", "toId": "out", "type": %q}]
			}}`, benchRows, strings.Join(rows, ","), c.node, c.weir, filepath.Join(data, "written.jsonl"), c.relation)

			var ours, theirs []float64
			for b.Loop() {
				ours, theirs = append(ours, costOfARow(b, written)), append(theirs, costOfARow(b, imported))
			}
			b.ReportMetric(median(ours), "weir-ns/row")
			b.ReportMetric(median(theirs), "imported-ns/row")
			b.ReportMetric(median(theirs)/median(ours), "times")
		})
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// costOfARow returns the process's CPU time for each row, from the start of a chain until its source has finished and it has stopped.
func costOfARow(b *testing.B, chain []byte) float64 {
	b.Helper()
	outcomes := host.Outcomes{Results: func([]byte) {}, Failure: func(failure host.Failure) { b.Error(failure.Error) }}
	folder, err := host.OpenFolder(b.TempDir(), variables.Environment{}, outcomes, io.Discard)
	require.NoError(b, err)
	began := cpuTime(b)
	require.NoError(b, folder.Save("r", chain))
	running, _ := folder.Pool().Get("r")
	require.Eventually(b, func() bool { return weir.Sources(running)[0].Taken == benchRows }, time.Minute, 5*time.Millisecond)
	require.NoError(b, folder.Close())
	return float64(cpuTime(b)-began) / benchRows
}

func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
