package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

var addFixtures = flag.Bool("add-fixtures", false, "store the fixtures that are missing")

func splitOf(t *testing.T, sql string) *engine.Split {
	t.Helper()
	query, err := engine.Compile(sql)
	require.NoError(t, err)
	split, err := query.Split()
	require.NoError(t, err)
	return split
}

func fixture(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join("testdata", name)
	if _, err := os.Stat(path); err != nil && *addFixtures {
		require.NoError(t, os.WriteFile(path, content, 0o600))
	}
	return path
}

func TestStoredFormatsKeepOpening(t *testing.T) {
	split := splitOf(t, "SELECT d, sum(v) AS s FROM a GROUP BY d, CountingWindow(3)")
	row := engine.Batch{Now: time.Unix(1_735_689_600, 0), Rows: []engine.Row{{JSON: []byte(`{"d":"x","v":2}`)}}}
	output := func(sequence int64) stream.Output {
		return stream.Output{Sequence: sequence, Message: stream.Message{Outlet: stream.Rejected, Data: []byte("{"), Cause: errors.New("malformed")}}
	}
	last := header{positions: []position{{partition: 3, next: 2}}, exchangeNext: 7, sequence: 3, settled: 1, cursors: []cursor{{"b", 1}}, outputs: []stream.Output{output(3)}}

	group := split.Start(0, 1, engine.Sink{})
	dealer := group.NewDealer(3, engine.Sink{})
	dealer.Push(row, 1)
	checkpoint, err := encodeFrame(&header{outputs: []stream.Output{output(1), output(2)}}, nil, group.Snapshot)
	require.NoError(t, err)
	dealer.Push(row, 2)
	commit, err := encodeFrame(&last, nil, group.TakeChanges)
	require.NoError(t, err)
	written := diskCopy{path: filepath.Join(t.TempDir(), "0"), topicID: "id"}
	require.NoError(t, written.write(checkpoint, extent{5, 6, 1}, true))
	require.NoError(t, written.write(commit, extent{5, 8, 2}, false))
	content, err := os.ReadFile(written.path)
	require.NoError(t, err)

	for _, path := range []string{written.path, fixture(t, "generation-1", content)} {
		g := (&diskCopy{path: path, topicID: "id"}).read()
		require.Equal(t, extent{5, 8, 2}, g.extent)
		state, err := decodeFrames(g.frames)
		require.NoError(t, err)
		want := last
		want.outputs = []stream.Output{output(2), output(3)}
		assert.Equal(t, want, state.header)
		var results []string
		sink := engine.Sink{Result: func(r engine.Result) { results = append(results, r.String()) }}
		restored, _, err := split.Restore(bytes.NewReader(state.snapshot), io.MultiReader(state.changes...), 0, 1, sink)
		require.NoError(t, err)
		restored.NewDealer(3, sink).Push(row, 3)
		assert.Equal(t, []string{`{"d":"x","s":6}`}, results)

		_, err = decodeFrames(g.frames[:len(g.frames)-1])
		require.ErrorIs(t, err, errDamaged)
		_, err = decodeFrames(append(g.frames, format+1))
		require.ErrorIs(t, err, errNewer)
	}

	text, err := json.Marshal(definition{Format: format, ID: "id", KeyGroups: 2, Query: split.Identity(), Inputs: []string{"a"}, Starts: offsets{"a": {1: 4}}})
	require.NoError(t, err)
	text, err = os.ReadFile(fixture(t, "definition-1.json", text))
	require.NoError(t, err)
	defined, err := parseDefinition(text)
	require.NoError(t, err)
	assert.Equal(t, offsets{"a": {1: 4}}, defined.Starts)
	require.NoError(t, defined.admit(&Config{Topics: []string{"a"}}, split, amendments{}))
	require.ErrorContains(t, defined.admit(&Config{Topics: []string{"a", "b"}}, split, amendments{}), "the cluster reads the topics a;")
	require.ErrorContains(t, defined.admit(&Config{Topics: []string{"a"}, KeyGroups: 3}, split, amendments{}), "the cluster has 2")
	_, err = parseDefinition([]byte(`{"format": 2, "keyGroups": "many"}`))
	require.ErrorContains(t, err, "a later release")
}

func TestAMemberIsHeldAgainstTheQueriesThatTheKeyGroupsNowHave(t *testing.T) {
	first, later := splitOf(t, "SELECT d, sum(v) FROM a GROUP BY d EMIT CHANGES"), splitOf(t, "SELECT d, sum(w) FROM a GROUP BY d EMIT CHANGES")
	defined := definition{KeyGroups: 2, Query: first.Identity()}
	known := amendments{edits: map[int32][]byte{1: later.Identity()}}
	require.ErrorContains(t, defined.admit(new(Config), first, known), "sum(w)")
	require.ErrorContains(t, defined.admit(new(Config), later, known), "sum(v)")
	known.edits[0] = later.Identity()
	require.NoError(t, defined.admit(new(Config), later, known))
}

func TestTheLatestGenerationOutlivesAnyCompaction(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		var log stateLog
		var records []*kgo.Record
		var want []byte
		for i := range 25 {
			frame := bytes.Repeat([]byte{byte(i)}, 1+random.IntN([]int{100, 100, 50_000, 3 * chunkBytes}[random.IntN(4)]))
			isCheckpoint := log.wantsCheckpoint(len(frame))
			if isCheckpoint {
				want = nil
			}
			want = append(want, frame...)
			records = append(records, slices.Concat(log.append(frame, isCheckpoint))...)
		}
		latest := map[string]*kgo.Record{}
		for offset, r := range records {
			r.Offset, latest[string(r.Key)] = int64(offset), r
		}
		var read generation
		kept := 0
		for _, r := range records {
			if isLatest := latest[string(r.Key)] == r; isLatest {
				kept += len(r.Value)
			} else if random.IntN(2) == 0 {
				continue
			}
			read.add(r)
		}
		require.False(t, read.hasGap)
		require.True(t, bytes.Equal(want, read.frames), "seed %d", seed)
		require.Len(t, want, kept, "compaction leaves nothing else")
	}
}

func TestATornCopyGivesItsWholeEntries(t *testing.T) {
	d := diskCopy{path: filepath.Join(t.TempDir(), "key-groups", "0"), topicID: "id"}
	require.NoError(t, d.write([]byte("first"), extent{3, 4, 1}, true))
	require.NoError(t, d.write([]byte("second"), extent{3, 6, 2}, false))
	assert.Zero(t, (&diskCopy{path: d.path, topicID: "ID"}).read().chunks, "another topic's")
	whole, err := os.ReadFile(d.path)
	require.NoError(t, err)
	for at := range whole {
		flipped := slices.Clone(whole)
		flipped[at] ^= 0x80
		for _, damaged := range [][]byte{whole[:at], flipped} {
			require.NoError(t, os.WriteFile(d.path, damaged, 0o600))
			g := d.read()
			assert.Equal(t, map[extent]string{{3, 4, 1}: "first"}[g.extent], string(g.frames))
			assert.Less(t, g.chunks, 2)
		}
	}
}
