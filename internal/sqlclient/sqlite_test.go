//go:build !no_sqlite

package sqlclient_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/sqlclient"
)

// owner is the program that a database in WAL mode belongs to.
type owner struct {
	t    *testing.T
	path string
}

func newOwner(t *testing.T) owner {
	t.Helper()
	t.Parallel()
	o := owner{t, filepath.Join(t.TempDir(), "plant.db")}
	o.write(`PRAGMA journal_mode = WAL; CREATE TABLE t (v, pad);
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) INSERT INTO t SELECT 0, zeroblob(2000) FROM n`)
	return o
}

func (o owner) open() *sql.DB {
	db, err := sql.Open("sqlite", o.path+"?_pragma=synchronous(off)&_pragma=busy_timeout(60000)")
	require.NoError(o.t, err)
	return db
}

// write has the database open only for one statement.
func (o owner) write(statement string) {
	db := o.open()
	_, err := db.ExecContext(o.t.Context(), statement)
	assert.NoError(o.t, err)
	assert.NoError(o.t, db.Close())
}

func (o owner) guest() *sql.DB {
	client, err := sqlclient.New(sqlclient.Config{
		Driver: "sqlite", DSN: o.path, Connections: 1, Timeout: time.Minute, Resolve: func(path string) (string, error) { return path, nil },
	})
	require.NoError(o.t, err)
	db := client.Open()
	o.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (o owner) files() []string {
	names, err := filepath.Glob(o.path + "*")
	require.NoError(o.t, err)
	return names
}

// version returns the value that all the rows have.
func version(t *testing.T, db *sql.DB) int {
	t.Helper()
	var least, greatest int
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT min(v), max(v) FROM t").Scan(&least, &greatest))
	require.Equal(t, least, greatest)
	return least
}

func TestAClosedDatabaseInWALModeIsReadAndGetsNoFiles(t *testing.T) {
	o := newOwner(t)
	db := o.guest()
	for want := range 3 {
		require.NoError(t, os.Chmod(filepath.Dir(o.path), 0o555))
		assert.Equal(t, want, version(t, db))
		assert.Equal(t, []string{o.path}, o.files())
		require.NoError(t, os.Chmod(filepath.Dir(o.path), 0o755))
		o.write("UPDATE t SET v = v + 1")
	}
}

func TestWhatIsOnlyInTheLogIsRead(t *testing.T) {
	o := newOwner(t)
	db := o.guest()
	assert.Equal(t, 0, version(t, db))
	open := o.open()
	defer open.Close()
	_, err := open.ExecContext(t.Context(), "UPDATE t SET v = 1")
	require.NoError(t, err)
	assert.Equal(t, 1, version(t, db))

	backup := owner{t, filepath.Join(t.TempDir(), "copy.db")}
	for _, suffix := range []string{"", "-wal"} {
		content, err := os.ReadFile(o.path + suffix)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(backup.path+suffix, content, 0o600))
	}
	assert.Equal(t, 1, version(t, backup.guest()), "a copy with no -shm file")
}

func TestRowsAreNotGivenFromAFileThatHasChanged(t *testing.T) {
	o := newOwner(t)
	rows, err := o.guest().QueryContext(t.Context(), "SELECT a.v, a.pad FROM t a, t b")
	require.NoError(t, err)
	defer rows.Close()
	o.write("UPDATE t SET v = 1")
	for rows.Next() {
		var v int
		require.NoError(t, rows.Scan(&v, new(any)))
		require.Zero(t, v)
	}
	require.ErrorContains(t, rows.Err(), "was written to while it was read")
}

func TestAnOwnerThatOpensAndClosesIsReadWhole(t *testing.T) {
	const writes = 100
	o := newOwner(t)
	db := o.guest()
	db.SetMaxIdleConns(0) // or the first to find the log would keep it there
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for range writes {
			o.write("UPDATE t SET v = v + 1")
		}
	})
	for last := 0; last < writes && !t.Failed(); {
		next := version(t, db)
		require.GreaterOrEqual(t, next, last)
		last = next
	}
}
