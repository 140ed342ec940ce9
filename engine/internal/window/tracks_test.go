package window

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/state"
)

func TestTracksAgreeWithAMap(t *testing.T) {
	var budget state.Budget
	random, all, added := rand.New(rand.NewPCG(1, 1)), newTracks(&budget), map[string]int{}
	for step := range 150_000 {
		n := random.IntN(60_000)
		key := strings.Repeat("k", n%70) + strconv.Itoa(n)
		e := all.Find([]byte(key))
		if _, isHeld := added[key]; isHeld != (e != nil) {
			require.Fail(t, "Find disagrees", key)
		}
		if e == nil {
			all.Add([]byte(key), 0)
			added[key] = step
		} else {
			all.Delete(e)
			delete(added, key)
		}
	}
	var steps []int
	for e := range all.All() {
		steps = append(steps, added[string(all.Key(e))])
	}
	assert.Len(t, steps, len(added))
	assert.True(t, slices.IsSorted(steps))

	scanned := 0
	for from, more := state.Position(0), true; more; more = from != 0 {
		from = all.Scan(from, func(*entry) bool {
			scanned++
			return scanned%100 != 0
		})
	}
	assert.Equal(t, len(added), scanned)

	for e := range all.All() {
		all.Delete(e)
	}
	assert.Zero(t, budget)
}
