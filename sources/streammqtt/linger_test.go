package streammqtt

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestALingerDoesNotHoldUpABacklog(t *testing.T) {
	t.Parallel()
	const roundTrip = 100 * time.Microsecond
	// Each batch of a backlog has the whole window, or a half if it is read as soon as it begins to come.
	for _, window := range []int{1, 2, 20, 1000} {
		var p pacer
		var lingered, linger time.Duration
		began := time.Unix(0, 0)
		now := began
		p.lingerAfter(window, window, now)
		for now.Sub(began) < 10*time.Second {
			size := window
			if linger == 0 {
				size = (window + 1) / 2
			}
			linger = p.lingerAfter(size, size, now)
			lingered += linger
			now = now.Add(roundTrip + linger)
		}
		assert.Less(t, lingered, 150*time.Millisecond, "a window of %d", window)
	}
}

func TestItLingersWhileTheWindowHasRoom(t *testing.T) {
	t.Parallel()
	var p pacer
	now := time.Unix(0, 0)
	assert.Equal(t, lingerQoS0, p.lingerAfter(0, 0, now))
	assert.Zero(t, p.lingerAfter(20, 20, now))
	assert.Equal(t, lingerQoS1, p.lingerAfter(5, 5, now.Add(longestHurry)))
}
