package streamfile

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/sources/internal/source"
)

// reader follows CSV files with no chain, and looks only when it is told to. Use it in a synctest bubble.
type reader struct {
	*testing.T
	settings *settings
	conn     *conn // nil while it is stopped
	stored   []byte
	// rows are all that it has sent, with "fault" for one that was rejected. topics has the topic of each.
	rows, topics []string
}

func newReader(t *testing.T, path string) *reader {
	t.Helper()
	prepared, err := prepare(config{Path: path, Follow: true, Format: "csv"}, new(source.Host))
	require.NoError(t, err)
	r := &reader{T: t, settings: prepared.(*settings), stored: []byte("null")}
	t.Cleanup(r.stop)
	return r
}

// start takes the first look, and reads nothing.
func (r *reader) start() {
	r.Helper()
	position, _, err := source.OpenPosition(r.Context(), r.settings.host, source.Positioning[[]mark]{Replays: true})
	require.NoError(r, err)
	var marks []mark
	require.NoError(r, json.Unmarshal(r.stored, &marks))
	connected, err := r.settings.resume(position, upgrade(marks))
	require.NoError(r, err)
	r.conn = connected.(*conn)
}

func (r *reader) stop() {
	r.Helper()
	if r.conn != nil {
		stored, err := json.Marshal(r.conn.marks())
		require.NoError(r, err)
		require.NoError(r, r.conn.Close())
		r.conn, r.stored = nil, stored
	}
}

// look reads nothing, as if the chain had stalled.
func (r *reader) look() {
	r.Helper()
	switch {
	case r.conn == nil:
		r.start()
	case len(r.conn.round) == 0:
		require.NoError(r, r.conn.startRound())
	}
}

// read finishes the round that is under way, or else takes a new look and reads what that finds.
func (r *reader) read() {
	r.Helper()
	if r.conn == nil {
		r.start()
	}
	for more := true; more; more = len(r.conn.round) > 0 {
		var batch source.Batch
		require.NoError(r, r.conn.Read(r.Context(), &batch))
		for _, d := range r.conn.batch {
			row := string(d.text)
			if d.fault != nil {
				row = "fault"
			}
			r.rows, r.topics = append(r.rows, row), append(r.topics, d.file.Name)
		}
		require.NoError(r, r.conn.Commit(r.Context(), batch.Len()))
	}
}

// expect reads for a few rounds, and requires that the rows from..to are all that were ever sent.
func (r *reader) expect(from, to int) {
	r.Helper()
	for range 3 {
		r.read()
	}
	require.Equal(r, rows(from, to), r.rows)
}
