package streamfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

type keys = sourcetest.Keys

// site is a folder of files, and one for the position.
type site struct {
	*testing.T
	dir, stateDir string
}

func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	return site{t, t.TempDir(), t.TempDir()}
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) write(name, text string) {
	s.Helper()
	require.NoError(s, os.WriteFile(s.path(name), []byte(text), 0o600))
}

func (s site) append(name, text string) {
	s.Helper()
	file, err := os.OpenFile(s.path(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	require.NoError(s, err)
	_, err = file.WriteString(text)
	require.NoError(s, err)
	require.NoError(s, file.Close())
}

func (s site) rename(from, to string) {
	s.Helper()
	require.NoError(s, os.Rename(s.path(from), s.path(to)))
}

func (s site) start(name string, more ...keys) *sourcetest.Chain {
	s.Helper()
	config := keys{"path": s.path(name), "stateDir": s.stateDir, "maxReconnectInterval": "5ms"}
	for _, given := range more {
		maps.Copy(config, given)
	}
	return sourcetest.Start(s, sourcetest.Setup{Type: Type, Keys: config})
}

var following = keys{"follow": true, "pollInterval": "2ms"}

// once reads to the end, and stops.
func (s site) once(name string, more ...keys) *sourcetest.Chain {
	s.Helper()
	chain := s.start(name, more...)
	chain.AwaitSource(sourcetest.Finished)
	chain.Close()
	return chain
}

// expect waits until the rows from..to are committed, and requires that they are all that the chain has had.
func (s site) expect(chain *sourcetest.Chain, from, to int) {
	s.Helper()
	chain.Await(to - from + 1)
	chain.AwaitSource(func(figures metrics.Source) bool { return figures.Taken > int64(to-from) })
	require.Equal(s, rows(from, to), data(chain), chain.Log())
}

func data(chain *sourcetest.Chain) []string { return sourcetest.Data(chain.Taken()) }

func rows(from, to int) (rows []string) {
	for n := from; n <= to; n++ {
		rows = append(rows, fmt.Sprintf(`{"n":%d}`, n))
	}
	return rows
}

func lines(from, to int) string { return strings.Join(rows(from, to), "\n") + "\n" }

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // a buffer takes anything
	_ = w.Close()
	return packed.String()
}
