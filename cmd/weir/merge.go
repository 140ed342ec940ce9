package main

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/weirsql/weir/engine"
)

// merge puts the rows of several sources in order of event time.
type merge struct {
	sources   []*source // those that have not ended
	eventTime func(engine.Row) (time.Time, bool)
	started   bool
	someEnded bool
	last      int // the source whose row was handed over last
}

func newMerge(sources []*source, eventTime func(engine.Row) (time.Time, bool)) *merge {
	return &merge{sources: slices.Clone(sources), eventTime: eventTime}
}

// next returns the source whose row comes next, or io.EOF.
func (m *merge) next() (*source, error) {
	if err := m.refill(); err != nil {
		return nil, err
	}
	if len(m.sources) == 0 {
		return nil, io.EOF
	}
	m.last = m.choose()
	return m.sources[m.last], nil
}

// refill replaces the row that was handed over, or at first reads one from every source.
func (m *merge) refill() error {
	end := m.last + 1
	if !m.started {
		m.started, end = true, len(m.sources)
	}
	for i := m.last; i < end; i++ {
		s := m.sources[i]
		switch err := s.read(1); {
		case err == nil:
			s.dated = false
			if s.fault == nil {
				rows, _ := s.lastRead()
				s.time, s.dated = m.eventTime(rows[0])
			}
		case errors.Is(err, io.EOF):
			m.sources, m.someEnded = slices.Delete(m.sources, i, i+1), true
			i, end = i-1, end-1
		default:
			return err
		}
	}
	m.last = end - 1
	return nil
}

// choose takes rows with no time first, each source in its turn, since nothing
// else orders them. Among equal times the first source wins.
func (m *merge) choose() int {
	for step := range m.sources {
		if i := (m.last + 1 + step) % len(m.sources); !m.sources[i].dated {
			return i
		}
	}
	earliest := 0
	for i, s := range m.sources {
		if s.time.Before(m.sources[earliest].time) {
			earliest = i
		}
	}
	return earliest
}
