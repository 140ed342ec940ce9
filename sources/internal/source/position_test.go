package source_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/source"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

var update = flag.Bool("update", false, "writes the fixture of the present format")

func positionIn(dataDir string) string {
	return filepath.Join(dataDir, "test", "in.source", "position")
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	content, err := os.ReadFile(from)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o700))
	require.NoError(t, os.WriteFile(to, content, 0o600))
}

// feed sends the numbers in batches of ten.
func feed(l *lanes, chain *sourcetest.Chain, lane string, from, to int) {
	for ; from < to; from += 10 {
		before := chain.Source().Taken
		l.add(lane, from, from+10)
		chain.AwaitSource(taken(before + 10))
	}
}

func TestAPositionOfFormat1(t *testing.T) {
	t.Parallel()
	fixture, err := os.ReadFile("testdata/position1.json")
	require.NoError(t, err)
	for warning, content := range map[string]string{
		"":                           string(fixture),
		"its checksum is wrong":      strings.Replace(string(fixture), `"position":3`, `"position":4`, 1),
		"it is damaged":              string(fixture[:20]),
		"it has format version 2":    strings.Replace(string(fixture), `"version":1`, `"version":2`, 1),
		"in variant 9, not in varia": strings.Replace(string(fixture), "variant 0", "variant 9", 1),
	} {
		s, dir := newServer(t), t.TempDir()
		file := positionIn(dir) + ".json"
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
		s.publish("t", "1", "2", "3", "4")
		chain := sourcetest.Start(t, s.setup(keys{"stateDir": dir}))
		chain.AwaitSource(taken(4))
		chain.Close()
		sourcetest.Start(t, s.setup(keys{"stateDir": dir})).AwaitSource(sourcetest.Connected)

		assert.NoFileExists(t, file)
		aside, _ := filepath.Glob(file + ".set-aside-*")
		if warning == "" {
			assert.Equal(t, []int{3, 4}, s.resumedAt)
			assert.Empty(t, aside)
		} else {
			assert.Equal(t, []int{0, 4}, s.resumedAt)
			assert.Len(t, aside, 1)
			assert.Contains(t, chain.Log(), warning)
		}
	}
}

// The fixture is what a crash left of a source whose node had a checkpoint of 20 rows, and had taken 40.
func TestAPositionOfFormat2(t *testing.T) {
	t.Parallel()
	l, dir := newLanes(t), t.TempDir()
	setup := l.setup(dir, "checkpoint")
	setup.Keys["arrays"] = true
	if *update {
		chain := sourcetest.Start(t, setup)
		feed(l, chain, "é", 0, 20)
		chain.Close()
		feed(l, sourcetest.Start(t, setup), "è", 20, 40)
		copyFile(t, positionIn(dir), "testdata/position2")
		return
	}
	l.add("é", 0, 20)
	l.add("è", 20, 45)
	copyFile(t, "testdata/position2", positionIn(dir))
	chain := sourcetest.Start(t, setup)
	assert.Equal(t, sourcetest.TallyOf(20, 45), chain.AwaitTally(44))
	assert.Len(t, chain.Taken(), 20+1, "those that were sent before come one by one")
	assert.Equal(t, []counts{{"é": 20}}, l.resumed)
	assert.Equal(t, map[string]string{"è": "10;10;"}, l.notes)
	assert.Empty(t, chain.Log())
}

func TestAPositionThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	s, dir := newServer(t), t.TempDir()
	chain := sourcetest.Start(t, s.setup(keys{"stateDir": dir}))
	for n := range int64(3) {
		s.publish("t", "x")
		chain.AwaitSource(taken(n + 1))
	}
	whole, err := os.ReadFile(positionIn(dir))
	require.NoError(t, err)
	chain.Close()
	for _, c := range []struct {
		content       []byte
		variant, want int
		warning       string
	}{
		{whole, 0, 3, ""}, {whole[:len(whole)-1], 0, 2, ""}, {whole[:30], 0, 0, "damaged"}, {whole, 1, 0, "in variant 0, not in variant 1"},
	} {
		require.NoError(t, os.WriteFile(positionIn(dir), c.content, 0o600))
		chain := sourcetest.Start(t, s.setup(keys{"stateDir": dir, "variant": c.variant}))
		chain.AwaitSource(sourcetest.Connected)
		chain.Close()
		assert.Equal(t, c.want, s.resumedAt[len(s.resumedAt)-1])
		assert.Contains(t, chain.Log(), c.warning)
		assert.Equal(t, c.warning == "", chain.Log() == "")
	}
}

func TestAnIdleConnectionWritesNothing(t *testing.T) {
	t.Parallel()
	s, dir := newServer(t), t.TempDir()
	s.publish("t", "x")
	chain := sourcetest.Start(t, s.setup(keys{"stateDir": dir}))
	chain.AwaitSource(taken(1))
	chain.Close()
	before, err := os.Stat(positionIn(dir))
	require.NoError(t, err)
	chain = sourcetest.Start(t, s.setup(keys{"stateDir": dir}))
	chain.AwaitSource(sourcetest.Connected)
	chain.Close()
	after, err := os.Stat(positionIn(dir))
	require.NoError(t, err)
	assert.Equal(t, before.ModTime(), after.ModTime())
}

func TestThePositionGoesBackForWhatANodeHasLost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		durability string
		hole       bool
		resumed    int
	}{"a log": {"log", false, 1000}, "a hole in a log": {"log", true, 100}, "checkpoints": {"checkpoint", false, 100}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l, dir := newLanes(t), t.TempDir()
			chain := sourcetest.Start(t, l.setup(dir, c.durability))
			feed(l, chain, "a", 0, 100)
			chain.Close()
			chain = sourcetest.Start(t, l.setup(dir, c.durability))
			feed(l, chain, "a", 100, 1000)
			left := sourcetest.CrashCopy(t, dir)
			chain.Close()
			if c.hole {
				sourcetest.DamageLog(t, left)
			}
			l.add("a", 1000, 1001)
			assert.Equal(t, sourcetest.TallyOf(0, 1001), sourcetest.Start(t, l.setup(left, c.durability)).AwaitTally(1000))
			assert.Equal(t, counts{"a": c.resumed}, l.resumed[2])
		})
	}
}

func TestSettledFollowsTheCheckpoints(t *testing.T) {
	t.Parallel()
	l := newLanes(t)
	setup := l.setup(t.TempDir(), "checkpoint")
	chain := sourcetest.Start(t, setup)
	feed(l, chain, "a", 0, 20)
	assert.Empty(t, l.lastSettled())
	chain.Close()
	assert.Equal(t, counts{"a": 20}, l.lastSettled(), "RuleGo stops the node before the source")

	setup.Nodes[0].Keys["checkpointInterval"] = "1ms"
	feed(l, sourcetest.Start(t, setup), "a", 20, 40)
	testchain.Await(t, func() bool { return l.lastSettled()["a"] == 40 })
}

func TestALastCheckpointThatFailsSettlesNothing(t *testing.T) {
	t.Parallel()
	l, dir := newLanes(t), t.TempDir()
	chain := sourcetest.Start(t, l.setup(dir, "checkpoint"))
	feed(l, chain, "a", 0, 20)
	obstacle := filepath.Join(dir, "test", "0", "checkpoint.tmp")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	chain.Close()
	assert.Empty(t, l.lastSettled())
	require.NoError(t, os.Remove(obstacle))
	assert.Equal(t, sourcetest.TallyOf(0, 20), sourcetest.Start(t, l.setup(dir, "checkpoint")).AwaitTally(19))
}

// The second node keeps its state, and would take a whole array for the sake of one new row in it.
func TestArraysHoldNoRowThatANodeHasHad(t *testing.T) {
	t.Parallel()
	l, dir := newLanes(t), t.TempDir()
	start := func(dir string) *sourcetest.Chain {
		setup := l.setup(dir, "log")
		setup.Keys["arrays"] = true
		var definition types.RuleChain
		require.NoError(t, json.Unmarshal(setup.DSL(t), &definition))
		m := &definition.Metadata
		m.Nodes = append(m.Nodes, &types.RuleNode{Id: "sibling", Type: aggregator, Configuration: keys{
			"sql": "SELECT count(*) AS n FROM s GROUP BY CountingWindow(100000)", "durability": "checkpoint", "checkpointInterval": "1h",
		}})
		m.Endpoints[0].Routers = append(m.Endpoints[0].Routers, &types.RouterDsl{Id: "sibling", To: types.ToDsl{Path: "test:sibling"}})
		dsl, err := json.Marshal(definition)
		require.NoError(t, err)
		chain, err := sourcetest.LoadDSL(t, dsl, setup.Properties)
		require.NoError(t, err)
		return chain
	}
	const many = 3 * source.MaxBatch
	chain := start(dir)
	feed(l, chain, "b", 0, 30)
	left := sourcetest.CrashCopy(t, dir)
	chain.Close()
	l.add("a", 30, many) // which is read first
	l.add("b", many, many+5)
	assert.Equal(t, sourcetest.TallyOf(0, many+5), start(left).AwaitTally(many+4))
}

func TestASourceWaitsForTheChainOfANodeThatMayHaveLostRows(t *testing.T) {
	t.Parallel()
	l, dir := newLanes(t), t.TempDir()
	start := func(dir string) (chain *sourcetest.Chain, loadOther func()) {
		setup := l.setup(dir, "checkpoint")
		var definition types.RuleChain
		require.NoError(t, json.Unmarshal(setup.DSL(t), &definition))
		definition.Metadata.Endpoints[0].Routers[0].To.Path = "other:0"
		dsl, err := json.Marshal(definition)
		require.NoError(t, err)
		chain, err = sourcetest.LoadDSL(t, dsl, setup.Properties)
		require.NoError(t, err)
		definition.RuleChain.ID, definition.Metadata.Endpoints = "other", nil
		dsl, err = json.Marshal(definition)
		require.NoError(t, err)
		return chain, func() {
			_, err := chain.Pool.New("other", dsl, rulego.WithConfig(chain.RootRuleChainCtx().Config()))
			require.NoError(t, err)
		}
	}
	chain, loadOther := start(dir)
	loadOther()
	feed(l, chain, "a", 0, 20)
	left := sourcetest.CrashCopy(t, dir)
	chain.Close()

	l.add("a", 20, 21)
	chain, loadOther = start(left)
	chain.AwaitLog("it waits for a router's chain, which may hold the node other/0")
	loadOther()
	assert.Equal(t, sourcetest.TallyOf(0, 21), chain.AwaitTally(20))

	// The same chain comes back with less while the source is connected.
	other, _ := chain.Pool.Get("other")
	chain.AwaitSource(taken(21))
	obstacle := filepath.Join(left, "other", "0", "checkpoint.tmp")
	require.NoError(t, os.Mkdir(obstacle, 0o700))
	weir.Drain(other)
	chain.Pool.Del("other")
	require.NoError(t, os.Remove(obstacle))
	loadOther()
	l.add("a", 21, 22)
	assert.Equal(t, sourcetest.TallyOf(0, 22), chain.AwaitTally(21))
}
