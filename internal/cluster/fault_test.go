package cluster

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestACommitThatDoesNotEndIsAFault(t *testing.T) {
	require.NoError(t, (&task{sendingSince: time.Now()}).fault())
	require.ErrorIs(t, (&task{sendingSince: time.Now().Add(-2 * slowCommit)}).fault(), errSlowCommit)
}

func TestOnlyATransactionThatStaysOpenIsAFault(t *testing.T) {
	var seen blockages
	note := func(second, stable int64) error {
		return seen.note(time.Unix(second, 0), offsets{"a": {0: 9}}, offsets{"a": {0: stable}}, func(string) time.Duration { return time.Minute })
	}
	require.NoError(t, note(0, 3))
	require.NoError(t, note(100, 4), "another one")
	require.ErrorContains(t, note(200, 4), "topic a, partition 0: a transaction has been open at offset 4 for over 1m")
	require.NoError(t, note(300, 9))
	require.NoError(t, note(400, 9))
}
