package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
)

// Real goroutines race here: a first branch that ends at once must not pass for the end of the message.
func TestAQuickBranchOfAnOrdinaryNodeCostsItsSiblingsNoRow(t *testing.T) {
	const rows = 5000
	quick := sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) { ctx.TellNext(msg, "passed") })
	l := layout{
		nodes:       []node{quick.named("a"), quick.named("quick"), summing("q1"), quick.named("b"), summing("q2")},
		connections: []string{"a passed quick", "a passed q1", "a passed b", "b passed q2"},
	}
	s := l.start(t, write(t, filepath.Join(t.TempDir(), "rows.jsonl"), strings.Repeat(`{"n":1}`+"\n", rows)), t.TempDir())
	s.await(t, rows)
	s.assertTotals(t, rows)
}

func TestAResultWaitsForASinkBehindATopic(t *testing.T) {
	for name, giver := range map[string]struct {
		node
		relation string
	}{
		"a transform": {sqlNode(transform, "SELECT n FROM s"), types.Success},
		"a window":    {sqlNode(aggregator, "SELECT sum(n) AS n FROM s GROUP BY CountingWindow(1)"), streamEvent},
	} {
		t.Run(name, func(t *testing.T) {
			sink, sinkNode := newMoody(t, always(errRefused))
			l := layout{
				nodes:       []node{giver.node, {"out", "x/streamPublish", keys{"topic": "rows"}}},
				connections: []string{"q " + giver.relation + " out"},
				other:       &layout{nodes: []node{sinkNode}, entries: []string{"sink"}},
			}
			s := l.startAfresh(t)
			s.write(t, 0, 4)
			testchain.Await(t, func() bool { return s.taken() == 4 && figuresOf(t, s.chains[0], "q").BacklogRows == 4 })
			require.ErrorContains(t, figuresOf(t, s.chains[0], "q").Fault, "connection refused")

			s.crash(t)
			sink.become(nil)
			s = l.start(t, s.file, s.data)
			var stored []string
			testchain.Await(t, func() bool {
				stored = append(stored, s.host.data("stored")...)
				return len(stored) >= 4
			})
			for i, data := range stored[:4] {
				assert.Contains(t, data, fmt.Sprintf(`"n":%d`, 1<<i))
			}
		})
	}
}

func TestAPositionWaitsForTheCheckpointOfANodeBehindATopic(t *testing.T) {
	l := layout{
		nodes: []node{{"a", "x/streamPublish", keys{"topic": "rows"}}},
		other: &layout{nodes: []node{summing("q").with("durability", "checkpoint")}, entries: []string{"q"}},
	}
	s := l.startAfresh(t)
	s.add(t, 0, 3)
	s.add(t, 3, 7)
	s.crash(t)
	s.write(t, 7, 10)
	s = l.start(t, s.file, s.data)
	s.await(t, 10)
	s.assertTotals(t, 1023)
}

func TestResultsThatWaitForARenamedNodeAreReported(t *testing.T) {
	var isBack atomic.Bool
	_, sinkNode := newMoody(t, func(string) error {
		if isBack.Load() {
			return nil
		}
		return errRefused
	})
	dir := t.TempDir()
	run := func(id string) *host {
		h, err := load(t, dsl(t, []node{sqlNode(transform, "SELECT id FROM s").named(id), sinkNode}, id+" Success sink"), weir.WithDataDir(dir))
		require.NoError(t, err)
		return h
	}
	h := run("first")
	h.sendIDs(2)
	h.stop()
	h = run("second")
	assert.Contains(t, h.log(), `holds results that were never delivered, and no node of the chain has that folder; give a SQL node the id "first"`)
	h.stop()

	isBack.Store(true)
	h = run("first")
	testchain.Await(t, func() bool { return figuresOf(t, h, "first").BacklogRows == 0 })
	assert.Equal(t, []any{1.0, 2.0}, h.ids(t, "stored"))
	h.stop()
	require.DirExists(t, filepath.Join(dir, "test", "first"))
	assert.NotContains(t, run("second").log(), "never delivered")
}
