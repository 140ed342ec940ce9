package sourcetest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/testchain"
)

// Counting returns the setup with a place for data, and a first node that counts and adds up the field n.
// That node has a checkpoint only when it is asked for one, or stops. The test must import its type.
func (s Setup) Counting(dataDir, durability string) Setup {
	s.Properties = map[string]string{rulehost.DataDirProperty: dataDir}
	s.Nodes = []testchain.Node{{Type: "x/streamTransform", Keys: Keys{
		"sql": "SELECT n, acc_count(n) AS rows, acc_sum(n) AS total FROM stream", "durability": durability, "checkpointInterval": "1h",
	}}}
	return s
}

// Tally is what the node of [Setup.Counting] has in its state.
type Tally struct{ Rows, Total int }

// TallyOf returns that of the numbers from one up to another, each taken once.
func TallyOf(from, to int) Tally { return Tally{to - from, (from + to - 1) * (to - from) / 2} }

// AwaitTally returns the tally as it was when the node of [Setup.Counting] first answered a row with this n.
func (c *Chain) AwaitTally(n int) (tally Tally) {
	c.tb.Helper()
	type answer struct {
		N int
		Tally
	}
	seen := 0
	testchain.Await(c.tb, func() bool {
		for _, m := range c.Taken()[seen:] {
			seen++
			data := m.Data
			if data[0] != '[' {
				data = "[" + data + "]"
			}
			var answers []answer
			require.NoError(c.tb, json.Unmarshal([]byte(data), &answers))
			for _, a := range answers {
				if a.N == n {
					tally = a.Tally
					return true
				}
			}
		}
		return false
	}, "the row %d; %v", n, story{c})
	return tally
}

// CrashCopy returns a copy of a place for data, which is what a crash would leave if its chain is waiting for something.
func CrashCopy(tb testing.TB, dataDir string) string {
	tb.Helper()
	left := tb.TempDir()
	testchain.Await(tb, func() bool { return os.RemoveAll(left) == nil && os.CopyFS(left, os.DirFS(dataDir)) == nil })
	return left
}

// DamageLog makes a hole in the log of the first node, a third of the way in.
func DamageLog(tb testing.TB, dataDir string) {
	tb.Helper()
	logs, err := filepath.Glob(filepath.Join(dataDir, "test", "0", "log-*"))
	require.NoError(tb, err)
	require.Len(tb, logs, 1)
	content, err := os.ReadFile(logs[0])
	require.NoError(tb, err)
	content[len(content)/3] ^= 0xff
	require.NoError(tb, os.WriteFile(logs[0], content, 0o600))
}
