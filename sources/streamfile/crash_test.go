package streamfile

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

// count follows a path with a node that numbers the rows as its state takes them.
// The state folder is the host's place for data, and no key names it.
func (s site) count(name string, node ...keys) *sourcetest.Chain {
	s.Helper()
	config := keys{"sql": "SELECT n, row_number() OVER () AS counted FROM stream", "checkpointInterval": "1h"}
	for _, given := range node {
		maps.Copy(config, given)
	}
	return sourcetest.Start(s, sourcetest.Setup{
		Type: Type, Keys: keys{"path": s.path(name), "follow": true, "pollInterval": "2ms"},
		Nodes:      []testchain.Node{{Type: "x/streamTransform", Keys: config}},
		Properties: map[string]string{rulehost.DataDirProperty: s.stateDir},
	})
}

var unlogged = keys{"durability": "checkpoint"}

// countedOnce returns the results of rows that were each counted once, and in order.
func countedOnce(from, to int) (results []string) {
	for n := from; n <= to; n++ {
		results = append(results, fmt.Sprintf(`{"n":%d,"counted":%d}`, n, n))
	}
	return results
}

// expectCounted waits until the source has committed all the rows from..to, and requires that the chain has had just their results.
func (s site) expectCounted(chain *sourcetest.Chain, from, to int) {
	s.Helper()
	testchain.Await(s, func() bool {
		results, figures := data(chain), chain.Source()
		return len(results) > to-from && figures.Taken > int64(to-from) && figures.Taken == figures.Messages
	}, "the rows up to %d", to)
	require.Equal(s, countedOnce(from, to), data(chain), chain.Log())
}

// crashImage returns the site as a crash would leave it now. The chain must not be writing.
func (s site) crashImage() site {
	s.Helper()
	image := site{s.T, s.dir, s.TempDir()}
	require.NoError(s, os.CopyFS(image.stateDir, os.DirFS(s.stateDir)))
	return image
}

// crash ends an idle chain, and returns the site with nothing that its stop has saved.
func (s site) crash(chain *sourcetest.Chain) site {
	s.Helper()
	image := s.crashImage()
	chain.Close()
	return image
}

// crashBeforeCommit crashes once the node has taken what is appended, and before the source has heard so.
func (s site) crashBeforeCommit(chain *sourcetest.Chain, name, text string) site {
	s.Helper()
	had := weir.Metrics(chain)[0].In
	release := chain.Hold()
	s.append(name, text)
	testchain.Await(s, func() bool { return weir.Metrics(chain)[0].In > had }, "the node to take the rows")
	image := s.crashImage()
	release()
	chain.Close()
	return image
}

func TestAFollowedFileGoesOnInTheHostsPlaceForData(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 2))
	chain := s.count("app.log")
	s.expectCounted(chain, 1, 2)
	chain.Close()
	s.append("app.log", lines(3, 3))
	chain = s.count("app.log")
	s.expectCounted(chain, 3, 3)
	assert.EqualValues(t, 1, chain.Source().Messages)
}

func TestAFileThatIsReadOnceLeavesNothingInTheHostsPlaceForData(t *testing.T) {
	s := newSite(t)
	s.write("app.log", lines(1, 2))
	for range 2 {
		chain := sourcetest.Start(t, sourcetest.Setup{
			Type: Type, Keys: keys{"path": s.path("app.log")}, Properties: map[string]string{rulehost.DataDirProperty: s.stateDir},
		})
		s.expect(chain, 1, 2)
		chain.Close()
	}
	left, err := os.ReadDir(s.stateDir)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestRowsCountOnceThroughACrashBeforeTheirCommit(t *testing.T) {
	meanwhile := maps.Clone(rotations)
	meanwhile["no rotation"] = func(s site, last, next string) { s.append("app.log", last+next) }
	for how, rotate := range meanwhile {
		for _, committed := range []int{0, 2} {
			t.Run(fmt.Sprint(how, "/", committed), func(t *testing.T) {
				s := newSite(t)
				s.write("app.log", "")
				chain := s.count("app.log")
				chain.AwaitSource(sourcetest.Connected)
				if committed > 0 {
					s.append("app.log", lines(1, committed))
					s.expectCounted(chain, 1, committed)
				}
				s = s.crashBeforeCommit(chain, "app.log", lines(committed+1, 4))
				rotate(s, lines(5, 5), lines(6, 7))
				s.expectCounted(s.count("app.log"), committed+1, 7)
			})
		}
	}
}

func TestAFileThatIsRewrittenDuringACrashDoesNotPassForRepeats(t *testing.T) {
	s := newSite(t)
	s.write("app.log", "")
	chain := s.count("app.log")
	chain.AwaitSource(sourcetest.Connected)
	s = s.crashBeforeCommit(chain, "app.log", lines(1, 2))
	s.write("app.log", lines(3, 4))
	chain = s.count("app.log")
	chain.Await(4)
	assert.Equal(t, countedOnce(1, 4), data(chain))
}

func TestWhatCameAfterTheLastCheckpointIsReadAgain(t *testing.T) {
	for _, saved := range []int{0, 2} {
		t.Run(fmt.Sprint(saved), func(t *testing.T) {
			s := newSite(t)
			s.write("app.log", "")
			if saved > 0 {
				s.append("app.log", lines(1, saved))
				chain := s.count("app.log", unlogged)
				s.expectCounted(chain, 1, saved)
				chain.Close()
			}
			for last := saved + 1; last <= saved+3; last++ { // each crash loses all again
				s.append("app.log", lines(last, last))
				chain := s.count("app.log", unlogged)
				s.expectCounted(chain, saved+1, last)
				s = s.crash(chain)
			}
		})
	}
}

func TestGoingBackCrossesRotations(t *testing.T) {
	for how, rotate := range rotations {
		for _, packed := range []bool{false, true} {
			t.Run(fmt.Sprint(how, "/packed=", packed), func(t *testing.T) {
				s := newSite(t)
				s.write("app.log", lines(1, 2))
				chain := s.count("app.log", unlogged)
				s.expectCounted(chain, 1, 2)
				chain.Close()

				chain = s.count("app.log", unlogged)
				s.append("app.log", lines(3, 3))
				s.expectCounted(chain, 3, 3)
				rotate(s, lines(4, 4), lines(5, 6))
				s.expectCounted(chain, 3, 6)
				s = s.crash(chain)

				rotated, err := filepath.Glob(s.path("app.log?*"))
				require.NoError(t, err)
				if packed {
					s.pack(filepath.Base(rotated[0]))
				}
				s.rename("app.log", "app.log-20250302")
				s.write("app.log", lines(7, 7))
				chain = s.count("app.log", unlogged)
				s.expectCounted(chain, 3, 7)
				assert.Empty(t, chain.Log())
			})
		}
	}
}

func TestGoingBackReportsAFileThatIsGone(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 2))
	chain := s.count("", unlogged)
	s.expectCounted(chain, 1, 2)
	s = s.crash(chain)
	require.NoError(t, os.Remove(s.path("a.jsonl")))
	s.count("", unlogged).AwaitLog("a.jsonl is gone; its rows after line 0 were not read")
}

func TestWhatFollowsAHoleInANodesLogIsReadAgain(t *testing.T) {
	const last = 20
	s := newSite(t)
	s.write("app.log", "")
	chain := s.count("app.log")
	for n := 1; n <= last; n++ {
		if n%6 == 0 {
			s.rename("app.log", fmt.Sprint("app.log-", 20250300+n))
		}
		s.append("app.log", lines(n, n))
		s.expectCounted(chain, 1, n)
	}
	s = s.crash(chain)

	logs, err := filepath.Glob(filepath.Join(s.stateDir, "test", "0", "log*"))
	require.NoError(t, err)
	require.Len(t, logs, 1)
	content, err := os.ReadFile(logs[0])
	require.NoError(t, err)
	content[len(content)/2] ^= 0xff
	require.NoError(t, os.WriteFile(logs[0], content, 0o600))

	s.append("app.log", lines(last+1, last+1))
	chain = s.count("app.log")
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Taken > last })
	results := slices.Compact(data(chain))
	assert.Less(t, len(results), last, "the rows before the hole are repeats")
	assert.Equal(t, countedOnce(last+2-len(results), last+1), results)
	assert.Contains(t, chain.Log(), "is damaged")
}
