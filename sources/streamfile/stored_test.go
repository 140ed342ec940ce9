package streamfile

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream/journal"
)

// testdata/stored has files with the rows 1 to 7, and the position after them in each format, as weir run wrote it.
// position.json is of format 1, and position of format 2. Never write them again: add a file for a new format.
const storedPath = "/tmp/plant"

// restore puts the stored files in place, with one of the positions made to be about them.
func (s site) restore(position string) {
	s.Helper()
	require.NoError(s, os.CopyFS(s.dir, os.DirFS("testdata/stored/files")))
	stored, err := os.ReadFile("testdata/stored/" + position)
	require.NoError(s, err)
	moved := func(text []byte) []byte { return bytes.ReplaceAll(text, []byte(storedPath), []byte(s.dir)) }
	dir, err := statedir.Open(statedir.System, filepath.Join(s.stateDir, "test", "in.source"))
	require.NoError(s, err)
	defer dir.Close()
	if position == "position.json" {
		require.NoError(s, os.WriteFile(dir.Path(position), moved(stored), 0o600))
		return
	}
	require.NoError(s, os.WriteFile(dir.Path(position), stored, 0o600))
	var records []journal.Record
	ledger, err := journal.ReadLedger(dir, position, func(record []byte) error {
		records = append(records, journal.Bytes(moved(record)))
		return nil
	})
	require.NoError(s, err)
	defer ledger.Close()
	require.NoError(s, ledger.Rewrite(slices.Values(records)))
}

func TestAStoredPositionOfEachFormatOpensWhole(t *testing.T) {
	for _, position := range []string{"position.json", "position"} {
		t.Run(position, func(t *testing.T) {
			s := newSite(t)
			s.restore(position)
			s.append("empty.csv", "8\n")
			s.append("half.jsonl", ":9}\n")
			s.append("app.csv", "10\n")
			chain := s.start("", following)
			s.expect(chain, 8, 10)
			chain.Close()
			assert.Empty(t, chain.Log())

			s.append("app.csv", "11\n")
			s.expect(s.start("", following), 11, 11)
			assert.NoFileExists(t, filepath.Join(s.stateDir, "test", "in.source", "position.json"))
		})
	}
}

func TestGoingBackStopsAtAStoredPosition(t *testing.T) {
	for _, position := range []string{"position.json", "position"} {
		t.Run(position, func(t *testing.T) {
			s := newSite(t)
			s.restore(position)
			for last := 1; last <= 2; last++ {
				s.append("app.csv", table(last, last)[len("n\n"):])
				chain := s.count("", unlogged)
				s.expectCounted(chain, 1, last)
				s = s.crash(chain)
			}
		})
	}
}
