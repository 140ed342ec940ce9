package status

import (
	"slices"
	"time"
)

// usageSpan is how far back the time that a rule has taken is counted.
const usageSpan = 30 * time.Second

// usage holds the time that a rule's query has taken lately.
type usage struct {
	// total is the job's own count at the last sample.
	total time.Duration
	// spent is what that has grown by at each sample, oldest first.
	spent []spending
}

type spending struct {
	at     time.Time
	amount time.Duration
}

func (u *usage) sample(total time.Duration, now time.Time) {
	amount := total - u.total
	if amount < 0 { // the chain has been started afresh
		amount = total
	}
	u.total = total
	u.spent = slices.DeleteFunc(u.spent, func(s spending) bool { return now.Sub(s.at) >= usageSpan })
	switch last := len(u.spent) - 1; {
	case amount == 0:
	case last >= 0 && now.Sub(u.spent[last].at) < time.Second:
		u.spent[last].amount += amount
	default:
		u.spent = append(u.spent, spending{now, amount})
	}
}

// Usage returns the time that the rule's query took in the 30 seconds up to the last Sample.
func (f *Figures) Usage() (sum time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.usage.spent {
		sum += s.amount
	}
	return sum
}

// Continue takes over the usage of the rule's former run, which may be nil, since an update leaves the job's count as it is.
func (f *Figures) Continue(former *Figures) {
	if former != nil {
		former.mu.Lock()
		defer former.mu.Unlock()
		f.usage = usage{former.usage.total, slices.Clone(former.usage.spent)}
	}
}

// RoundUp returns a duration in some unit, so that only what has taken no time is 0.
func RoundUp(d, unit time.Duration) int64 { return int64((d + unit - 1) / unit) }
