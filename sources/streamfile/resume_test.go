package streamfile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestASecondRunReadsOnlyWhatIsNew(t *testing.T) {
	s := newSite(t)
	s.write("a.csv", "n\n1\n")
	assert.Equal(t, rows(1, 1), data(s.once("")))
	assert.Empty(t, data(s.once("")))
	s.append("a.csv", "2\n")
	s.write("b.json", `[{"n":3},{"n":4}]`)
	assert.Equal(t, rows(2, 4), data(s.once("")))
	assert.Equal(t, rows(1, 4), data(s.once("", keys{"stateDir": ""})))
}

func TestASecondRunRepeatsNothingAfterARotation(t *testing.T) {
	for how, rotate := range rotations {
		t.Run(how, func(t *testing.T) {
			s := newSite(t)
			s.write("app.log", lines(1, 2))
			assert.Equal(t, rows(1, 2), data(s.once("")))
			rotate(s, lines(3, 3), lines(4, 4))
			assert.Equal(t, rows(3, 4), data(s.once("")))
		})
	}
}

func TestAStopResumesWithinALineOfAPackedFile(t *testing.T) {
	s := newSite(t)
	s.write("a.json.gz", gzipped(`[{"n":1},{"n":2},{"n":3}]`))
	slow := s.start("a.json.gz", keys{"rate": 0.001})
	s.expect(slow, 1, 1)
	slow.Close()
	assert.Equal(t, rows(2, 3), data(s.once("a.json.gz")))
}

func TestThePositionWaitsForTheChain(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 2))
	chain := s.start("a.jsonl", following)
	s.expect(chain, 1, 2)
	chain.Refuse("storage")
	s.append("a.jsonl", lines(3, 4))
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Retries > 0 })
	chain.Close()
	assert.Equal(t, rows(3, 4), data(s.once("a.jsonl")))
}

func TestAReloadGoesOnWithNoStateDir(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 2))
	setup := sourcetest.Setup{Type: Type, Keys: keys{"path": s.dir, "follow": true, "pollInterval": "2ms"}}
	chain := sourcetest.Start(t, setup)
	s.expect(chain, 1, 2)
	chain.Replace(setup)
	s.append("a.jsonl", lines(3, 3))
	s.expect(chain, 1, 3)
}

// The fixture was written on another file system, so its files are known by their content.
func TestOpensAPositionOfVersion1(t *testing.T) {
	s := newSite(t)
	require.NoError(t, os.CopyFS(s.dir, os.DirFS("testdata/v1/files")))
	stored, err := os.ReadFile("testdata/v1/position.json")
	require.NoError(t, err)
	stored = bytes.Replace(stored, []byte("/var/log/plant"), []byte(s.dir), 1)
	folder := filepath.Join(s.stateDir, "test", "in.source")
	require.NoError(t, os.MkdirAll(folder, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "position.json"), stored, 0o600))

	chain := s.start("", following)
	s.expect(chain, 5, 7)
	assert.Empty(t, chain.Log())
}
