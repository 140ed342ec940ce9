package stream

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startedTables counts how often their refreshes are started.
type startedTables struct {
	noTables
	starts int
}

func (s *startedTables) KeepFresh(func(func() error) error, func(string, error)) { s.starts++ }

func TestAShareThatIsOlderThanItsInstallStartsTheRefreshes(t *testing.T) {
	j, tables := newWatchedJob(t, Storage{}), new(startedTables)
	j.config.Tables = tables
	split, err := j.config.Query.Split()
	require.NoError(t, err)
	share := j.NewShare(j.config, split)
	defer share.Close()
	share.Start(0, 1)
	share.Report()
	require.NoError(t, j.Install(j.config))
	share.Report()
	share.Report()
	assert.Equal(t, 1, tables.starts)
}
