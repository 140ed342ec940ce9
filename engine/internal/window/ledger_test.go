package window

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/flow"
)

func TestALedgerNeverMissesALoss(t *testing.T) {
	const period, keys = 100, 3 * mostRecords
	for _, memory := range []int64{period / 2, 10 * period, flow.Never / 2} {
		random, l := rand.New(rand.NewPCG(1, 1)), newLedger(period)
		lost := make([][]int64, keys)
		for now := range int64(20 * period) {
			for range 50 {
				key, at := random.IntN(keys), now-random.Int64N(5*period)
				l.note([]byte(strconv.Itoa(key)), loss{from: at, to: at}, now-memory)
				lost[key] = append(lost[key], at)
			}
			key := random.IntN(keys)
			recalled, _ := l.recall(nil, []byte(strconv.Itoa(key)), now-memory)
			for _, at := range lost[key] {
				require.True(t, at < now-memory || losses(recalled).overlap(at, at), "key %d at %d", key, at)
			}
			require.LessOrEqual(t, len(l.records), mostRecords)
			require.LessOrEqual(t, len(l.filters), mostFilters)
		}
	}
}
