package state

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADequeAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, most := range []int{3, 12, 400} {
		var d Deque[int]
		var want []int
		for n := 1; n < 5000; n++ {
			switch at := random.IntN(len(want) + 1); {
			case len(want) == most && n%2 == 0:
				d.Truncate(at)
				want = want[:at]
			case len(want) == most:
				d.Drop(at)
				want = want[at:]
			case n%5 == 0 && at < len(want):
				d.Remove(at)
				want = slices.Delete(want, at, at+1)
			case n%3 == 0:
				d.Insert(at, n)
				want = slices.Insert(want, at, n)
			default:
				element := d.Push()
				require.Zero(t, *element)
				*element, want = n, append(want, n)
			}
			require.True(t, slices.Equal(want, d.All()))
		}
	}
}

func TestARingKeepsItsOrderAsItGrows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var r Ring[int]
	for pushed, popped := 0, 0; popped < 2000; {
		if pushed > popped && random.IntN(5) < 2 {
			require.Equal(t, popped, *r.First())
			r.Pop()
			popped++
		} else {
			*r.Push() = pushed
			pushed++
		}
		require.Equal(t, pushed-popped, r.Len())
	}
}
