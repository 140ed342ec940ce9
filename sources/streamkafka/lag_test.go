package streamkafka

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestNoPartitionOfABacklogMakesAnothersRowsLate(t *testing.T) {
	t.Parallel()
	const minutes = 300
	k := startCluster(t)
	for partition := range int32(2) {
		for part := range slices.Chunk(sourcetest.Seconds(minutes), 3000) {
			k.produce(partition, part...)
		}
	}
	sourcetest.Start(t, k.reading(nil).Windowing()).AssertWholeMinutes(minutes, 2)
}

func TestAnIdlePartitionAndATransactionsMarkerHoldNoWindow(t *testing.T) {
	t.Parallel()
	k := startCluster(t)
	writer := k.with(kgo.TransactionalID(k.group))
	require.NoError(t, writer.client.BeginTransaction())
	writer.produce(1, sourcetest.Seconds(2)...)
	require.NoError(t, writer.client.EndTransaction(t.Context(), kgo.TryCommit))
	sourcetest.Start(t, k.reading(nil).Windowing()).AssertWholeMinutes(2, 1)
}
