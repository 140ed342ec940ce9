package streamredis

import (
	"slices"
	"time"

	"github.com/weirsql/weir/sources/internal/source"
)

// doubtAfterPause takes every stream to have entries waiting if none has been read for a while, as at the start.
func (m *member) doubtAfterPause() {
	if time.Since(m.fetchedAt) >= source.LongDelivery {
		for _, f := range m.feeds {
			f.waits = true
		}
	}
}

// noteLag takes in the reply to a request for count entries of each of a share's streams.
func (m *member) noteLag(s *share, pages []page, count int) {
	m.fetchedAt = time.Now()
	for _, f := range s.feeds {
		// New entries come only after the pending ones.
		f.waits = s.behind || slices.ContainsFunc(pages, func(p page) bool { return p.feed == f && len(p.entries) >= count })
	}
}

func (m *member) Lag() source.Lag {
	m.waiting = m.waiting[:0]
	for _, s := range m.shares {
		for _, f := range s.feeds {
			if f.waits && len(m.waiting) < source.MostPartitions {
				m.waiting = append(m.waiting, f.partition)
			}
		}
	}
	return source.Lag{Behind: len(m.waiting) > 0, Partitions: m.waiting}
}
