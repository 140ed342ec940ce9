package props_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

func TestValuesKeepTheirTypesAndUnreadKeysAreNoted(t *testing.T) {
	p := props.New(map[string]any{
		"ClientID": "a", "qos": 1.0, "short": 1500, "long": "1m", "none": nil, "password": 123456, "stray": true, "idle": false,
		"inner": map[string]any{"on": "yes", "other": 1},
	})
	assert.Equal(t, "a", p.String("clientid", ""))
	assert.Equal(t, 1, p.Int("qos", 0))
	assert.Equal(t, 1500*time.Millisecond, p.Duration("short", 0))
	assert.Equal(t, time.Minute, p.Duration("long", 0))
	assert.Equal(t, "fallback", p.String("none", "fallback"))
	require.NoError(t, p.Err())

	assert.Empty(t, p.String("password", ""))
	assert.False(t, p.Object("inner").Bool("on", false))
	require.EqualError(t, p.Err(), "password must be text\ninner.on must be true or false")
	assert.Equal(t, []string{
		"stray is no key that eKuiper reads here, and has no effect",
		"inner.other is no key that eKuiper reads here, and has no effect",
	}, p.Notes())
}

func TestPathsStayInTheFolder(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(folder, "link")))
	require.NoError(t, os.Symlink(filepath.Join(t.TempDir(), "not yet"), filepath.Join(folder, "dangling")))
	for given, want := range map[string]string{
		"data": "", "./data/a": "a", "a/b": "a/b", "database/a": "database/a", filepath.Join(folder, "a"): "a",
		"/kuiper/data/a": "a", "/var/lib/kuiper/data": "", "/opt/kuiper-2.1/data/a": "a", "/srv/x/data/uploads/a": "uploads/a",
	} {
		got, err := props.Folder(folder).Resolve(given)
		require.NoError(t, err, given)
		assert.Equal(t, filepath.Join(folder, want), got, given)
	}
	for _, given := range []string{"..", "data/../../a", "/etc/hosts", "/kuiper/data/../etc/a", "link/a", "dangling", "dangling/a", folder + "-old/a"} {
		_, err := props.Folder(folder).Resolve(given)
		assert.ErrorContains(t, err, "outside the data folder", given)
	}
}

func TestDatabases(t *testing.T) {
	for address, want := range map[string][2]string{
		"mysql://u:p%40ss@db/plant?parseTime=true":       {"mysql", "u:p@ss@tcp(db:3306)/plant?parseTime=true"},
		"pg://u:p@db:5433/plant?sslrootcert=data/ca.pem": {"postgres", "postgres://u:p@db:5433/plant?sslrootcert=%2Fweir%2Fca.pem"},
		"sqlite:/kuiper/data/a.db":                       {"sqlite", "/weir/a.db"},
		"sqlite://a.db":                                  {"sqlite", "/weir/a.db"},
	} {
		p := props.New(map[string]any{"dburl": address})
		driver, dsn := p.Database("/weir")
		require.NoError(t, p.Err())
		assert.Equal(t, want, [2]string{driver, dsn})
	}
}
