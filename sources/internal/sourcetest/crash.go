package sourcetest

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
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

// StartWithARefusingSibling runs a setup from [Setup.Counting] with a second router, whose node refuses the messages that the first node has taken.
func StartWithARefusingSibling(tb testing.TB, setup Setup) *Chain {
	tb.Helper()
	var definition types.RuleChain
	require.NoError(tb, json.Unmarshal(setup.DSL(tb), &definition))
	m := &definition.Metadata
	routers := &m.Endpoints[0].Routers
	m.Nodes = append(m.Nodes, &types.RuleNode{Id: "sibling", Type: RefuserType})
	*routers = append(*routers, &types.RouterDsl{Id: "sibling", From: (*routers)[0].From, To: types.ToDsl{Path: "test:sibling"}})
	dsl, err := json.Marshal(definition)
	require.NoError(tb, err)
	chain, err := LoadDSL(tb, dsl, setup.Properties)
	require.NoError(tb, err)
	return chain
}

// StopWhileASiblingRefuses runs such a chain, and returns once it is stopped, with those messages not acknowledged.
func StopWhileASiblingRefuses(tb testing.TB, setup Setup) {
	tb.Helper()
	chain := StartWithARefusingSibling(tb, setup)
	chain.AwaitSource(func(s metrics.Source) bool { return s.Retries > 1 })
	chain.Close()
	require.Contains(tb, chain.Log(), "did not acknowledge them")
}

// RefuserType is that of a node which refuses every message for now.
const RefuserType = "test/refuser"

func init() { rulehost.Register(new(refuser)) }

type refuser struct{}

func (*refuser) New() types.Node                              { return new(refuser) }
func (*refuser) Type() string                                 { return RefuserType }
func (*refuser) Init(types.Config, types.Configuration) error { return nil }
func (*refuser) Destroy()                                     {}

func (*refuser) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	ctx.TellFailure(msg, &stream.NotNowError{Err: errors.New("the test refuses it")})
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
