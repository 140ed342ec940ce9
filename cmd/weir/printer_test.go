package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
)

// printedTo runs one node, whose results go into a pipe.
func printedTo(t *testing.T, node string) (running *host.Host, results *printer, out *io.PipeReader, log *strings.Builder) {
	t.Helper()
	chain, err := host.Load(chainFile(t, "c", node, ""))
	require.NoError(t, err)
	out, pipe := io.Pipe()
	results, log = newPrinter(pipe, func() {}), new(strings.Builder)
	stderr := &console{stderr: log}
	running = host.New(host.Outcomes{Results: results.print, Failure: stderr.printFailure}, stderr, "")
	require.NoError(t, running.Start([]*host.Chain{chain}))
	return running, results, out, log
}

const eachRow = "SELECT max(v) AS v FROM stream GROUP BY CountingWindow(1)"

func TestAReaderThatPausesGetsEachResultOnceInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		running, results, out, log := printedTo(t, node("q", aggregator, eachRow))
		var want []string
		for v := range 50 {
			want = append(want, fmt.Sprintf(`{"v":%d}`, v))
			running.Send(t.Context(), host.Input{Data: []byte(want[v])})
		}
		<-time.After(time.Hour)
		printed := make(chan []byte)
		go func() {
			<-time.After(time.Hour)
			text, _ := io.ReadAll(out)
			printed <- text
		}()
		results.startLastFlush()
		require.NoError(t, running.FlushAndStop(t.Context()))
		require.NoError(t, results.finish(t.Context()))
		require.NoError(t, out.Close())
		assert.Equal(t, want, selected(t, string(<-printed)))
		assert.Empty(t, log.String())
	})
}

func TestAReaderThatHasStoppedDoesNotHangAStop(t *testing.T) {
	for want, node := range map[string]string{
		"abandoned 2 rows": node("q", aggregator, eachRow),
		"did not finish":   durableNode("q", eachRow, t.TempDir()),
		"shutdown timeout": node("q", transform, "SELECT v FROM stream"),
	} {
		synctest.Test(t, func(t *testing.T) {
			running, results, out, log := printedTo(t, node)
			signalled, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			running.Send(signalled, host.Input{Data: []byte(`[{"v":1},{"v":2}]`)})
			<-signalled.Done()
			before := time.Now()
			_ = running.Stop() // which may give up on the results
			require.ErrorIs(t, results.finish(signalled), errNotRead)
			assert.Less(t, time.Since(before), 15*time.Second)
			assert.Contains(t, log.String(), want)
			require.NoError(t, out.Close())
		})
	}
}
