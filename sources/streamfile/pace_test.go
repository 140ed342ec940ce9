package streamfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/sources/internal/source"
)

// readAll calls each with the size of every batch.
func readAll(tb testing.TB, c config, each func(rows int)) {
	tb.Helper()
	prepared, err := prepare(c, new(source.Host))
	require.NoError(tb, err)
	conn, err := prepared.Connect(tb.Context(), nil)
	require.NoError(tb, err)
	defer conn.Close()
	for err == nil {
		var batch source.Batch
		err = conn.Read(tb.Context(), &batch)
		if !errors.Is(err, source.ErrFinished) {
			require.NoError(tb, err)
		}
		require.NoError(tb, conn.Commit(tb.Context(), batch.Len()))
		each(batch.Len())
	}
}

func TestRowsComeWhenTheyAreDue(t *testing.T) {
	for name, test := range map[string]struct {
		config config
		text   string
		want   []float64 // seconds
	}{
		"no pace": {config{}, "n\n1\n2\n", []float64{0, 0}},
		"rate":    {config{Rate: 4}, "n\n1\n2\n3\n", []float64{0, 0.25, 0.5}},
		"speed, with a row out of order": {
			config{Speed: 60, Timestamp: "ts"},
			"ts,n\n2025-03-01T08:00:00Z,1\n2025-03-01T08:02:00Z,2\n2025-03-01T08:01:00Z,3\n2025-03-01T08:02:30Z,4\n", []float64{0, 2, 2, 2.5},
		},
		"slow, in seconds": {config{Speed: 0.5, Timestamp: "at", TimeUnit: "ss"}, "at\n1740816000\n1740816003\n", []float64{0, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			test.config.Path = filepath.Join(t.TempDir(), "a.csv")
			require.NoError(t, os.WriteFile(test.config.Path, []byte(test.text), 0o600))
			synctest.Test(t, func(t *testing.T) {
				var got []float64
				began := time.Now()
				readAll(t, test.config, func(rows int) {
					for range rows {
						got = append(got, time.Since(began).Seconds())
					}
				})
				assert.Equal(t, test.want, got)
			})
		})
	}
}

func TestARowWithNoTimeIsSentAndReported(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 2))
	chain := s.once("a.jsonl", keys{"speed": 1, "timestamp": "ts"})
	assert.Equal(t, rows(1, 2), data(chain))
	assert.Contains(t, chain.Log(), "a.jsonl: line 1 has no time")
}

func BenchmarkRead(b *testing.B) {
	const count = 100_000
	path := filepath.Join(b.TempDir(), "a.jsonl")
	require.NoError(b, os.WriteFile(path, []byte(lines(1, count)), 0o600))
	for b.Loop() {
		readAll(b, config{Path: path}, func(int) {})
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/row")
}
