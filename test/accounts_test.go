package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/engine"
)

type reasons = map[engine.Reason]int64

func figuresOf(t *testing.T, chain types.RuleEngine, id string) metrics.Node {
	t.Helper()
	for _, figures := range weir.Metrics(chain) {
		if figures.ID == id {
			return figures
		}
	}
	require.FailNow(t, "no such node", id)
	return metrics.Node{}
}

// accounted checks that the rows which came to the node "q" are the used, filtered and rejected ones, and no others.
func accounted(t *testing.T, chain types.RuleEngine, used, filtered int64, rejected reasons) metrics.Node {
	t.Helper()
	figures, in := figuresOf(t, chain, "q"), used+filtered
	for _, rows := range rejected {
		in += rows
	}
	assert.Equal(t, []int64{in, used, filtered}, []int64{figures.In, figures.Used, figures.Filtered}, "in, used, filtered")
	if len(rejected)+len(figures.Rejected) > 0 {
		assert.Equal(t, rejected, figures.Rejected)
	}
	return figures
}

// valve is a sink that ends messages by "stored" while it is open, and otherwise never.
type valve struct {
	mu      sync.Mutex
	shut    bool
	offered []string // the resultId of every message
}

func newValve(t *testing.T, shut bool) (*valve, node) {
	t.Helper()
	v := &valve{shut: shut}
	return v, sinkNode(t, func(ctx types.RuleContext, msg types.RuleMsg) {
		v.mu.Lock()
		shut := v.shut
		v.offered = append(v.offered, msg.Metadata.GetValue("resultId"))
		v.mu.Unlock()
		if !shut {
			ctx.TellNext(msg, "stored")
		}
	})
}

func (v *valve) open() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shut = false
}

func (v *valve) ids() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	return append([]string(nil), v.offered...)
}

// crashed returns what the death of the process would leave of a state directory now. It needs virtual time.
func crashed(t *testing.T, dir string) string {
	t.Helper()
	synctest.Wait()
	left := t.TempDir()
	require.NoError(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

// stateFiles returns the paths of the node "q"'s files whose names match a pattern.
func stateFiles(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "test", "q", pattern))
	require.NoError(t, err)
	return paths
}

func (h *host) reloadNode(t *testing.T, n node) error {
	t.Helper()
	text, err := json.Marshal(n)
	require.NoError(t, err)
	return h.ReloadChild(n.ID, text)
}

// flushed returns one column of the results that a flush gives.
func (h *host) flushed(t *testing.T, name string) []any {
	t.Helper()
	weir.Flush(h)
	return column(t, name, h.data(streamEvent))
}
