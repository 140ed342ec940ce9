package streammqtt

import "time"

// A linger is the least time between two reads of a busy socket. To wake for each publish would cost more than all else.
const (
	lingerQoS0 = 2 * time.Millisecond
	lingerQoS1 = time.Millisecond
	// longestHurry is the most time between two trials of a linger, while it seems to hold the broker up.
	longestHurry = 128 * time.Millisecond
)

// pacer chooses the linger. A broker sends only so many messages ahead of their acknowledgements, and does not say how many.
// A linger must not cap their rate, so there is none for a while after a batch that may have filled that window.
type pacer struct {
	// largest is the most new messages to acknowledge that a batch has had. The window is at least that.
	largest int
	// There is no linger until hurriesUntil. hurry doubles for as long as each trial fills the window.
	hurriesUntil time.Time
	hurry        time.Duration
	// lingered is set if the last batch was followed by a linger.
	lingered bool
}

// lingerAfter is told how many of a batch's messages were acknowledged, and how many of those were new.
func (p *pacer) lingerAfter(acknowledged, fresh int, now time.Time) time.Duration {
	if acknowledged == 0 {
		return lingerQoS0
	}
	p.largest = max(p.largest, fresh)
	if 4*acknowledged >= 3*p.largest && !now.Before(p.hurriesUntil) {
		p.hurry = min(max(2*p.hurry, lingerQoS1), longestHurry)
		p.hurriesUntil = now.Add(p.hurry)
	} else if p.lingered {
		p.hurry /= 2
	}
	p.lingered = !now.Before(p.hurriesUntil)
	if p.lingered {
		return lingerQoS1
	}
	return 0
}
