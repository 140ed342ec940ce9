package streamfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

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

// age makes files older than any that is written next, however coarse the clock.
func (s site) age(names ...string) {
	s.Helper()
	for _, name := range names {
		require.NoError(s, os.Chtimes(s.path(name), time.Time{}, time.Unix(1_700_000_000, 0)))
	}
}

// pack does as gzip does.
func (s site) pack(name string) {
	s.Helper()
	text, err := os.ReadFile(s.path(name))
	require.NoError(s, err)
	info, err := os.Stat(s.path(name))
	require.NoError(s, err)
	s.write(name+".gz", gzipped(string(text)))
	require.NoError(s, os.Chtimes(s.path(name+".gz"), time.Time{}, info.ModTime()))
	require.NoError(s, os.Remove(s.path(name)))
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

// gzipWriters are used again, since each takes a megabyte.
var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(w)
	w.Reset(&packed)
	_, _ = w.Write([]byte(text)) // a buffer takes anything
	_ = w.Close()
	return packed.String()
}
