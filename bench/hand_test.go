package bench

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
)

func filterByHand(out *handWriter) func(*handRow) {
	return func(r *handRow) {
		if float(r.temperature) > 25 && string(r.status) == `"ok"` {
			out.begin(r.device).text(`,"temperature":`).text(view(r.temperature)).end()
		}
	}
}

func arithmeticByHand(out *handWriter) func(*handRow) {
	return func(r *handRow) {
		t, level := float(r.temperature), `,"level":"cold"`
		if t > 30 {
			level = `,"level":"hot"`
		} else if t > 20 {
			level = `,"level":"warm"`
		}
		out.begin(r.device).number(`,"fahrenheit":`, t*1.8+32).text(level).end()
	}
}

// fleet holds a state for each device.
type fleet[T any] struct {
	byName map[string]*member[T]
	all    []*member[T]
}

type member[T any] struct {
	device []byte
	state  T
}

func (f *fleet[T]) of(device []byte) *T {
	m := f.byName[string(device)]
	if m == nil {
		m = &member[T]{device: bytes.Clone(device)}
		if f.byName == nil {
			f.byName = map[string]*member[T]{}
		}
		f.byName[string(device)], f.all = m, append(f.all, m)
	}
	return &m.state
}

func previousByHand(out *handWriter) func(*handRow) {
	var last fleet[[]byte]
	return func(r *handRow) {
		before := last.of(r.device)
		if *before == nil {
			*before = []byte("null")
		}
		out.begin(r.device).text(`,"temperature":`).text(view(r.temperature)).text(`,"before":`).text(view(*before)).end()
		*before = append((*before)[:0], r.temperature...)
	}
}

func tableJoinByHand(out *handWriter) func(*handRow) {
	table := map[string]string{}
	for _, row := range rooms() {
		table[fmt.Sprintf("%q", row["deviceId"])] = fmt.Sprintf(`,"room":%q`, row["room"])
	}
	return func(r *handRow) {
		if room, found := table[string(r.device)]; found {
			out.begin(r.device).text(`,"temperature":`).text(view(r.temperature)).text(room).end()
		}
	}
}

func patternByHand(out *handWriter) func(*handRow) {
	var earlier fleet[[2]float64]
	return func(r *handRow) {
		two, t := earlier.of(r.device), float(r.temperature)
		if min(two[0], two[1], t) > 25 {
			out.begin(r.device).number(`,"peak":`, max(two[0], two[1], t)).end()
		}
		two[0], two[1] = two[1], t
	}
}

// totals are the five aggregates.
type totals struct {
	n                                int64
	humidity, temperature, low, high float64
}

func (t *totals) add(r *handRow) {
	temperature := float(r.temperature)
	t.merge(totals{1, float(r.humidity), temperature, temperature, temperature})
}

func (t *totals) merge(o totals) {
	if t.n == 0 {
		*t = o
	} else if o.n > 0 {
		*t = totals{t.n + o.n, t.humidity + o.humidity, t.temperature + o.temperature, min(t.low, o.low), max(t.high, o.high)}
	}
}

func (t *totals) emit(out *handWriter, device []byte) {
	if t.n > 0 {
		out.json = strconv.AppendInt(out.begin(device).text(`,"n":`).json, t.n, 10)
		out.number(`,"humidity":`, t.humidity).number(`,"mean":`, t.temperature/float64(t.n)).number(`,"low":`, t.low).number(`,"high":`, t.high).end()
	}
	*t = totals{}
}

func tumblingByHand(out *handWriter) func(*handRow) {
	var groups fleet[totals]
	var open int64
	return func(r *handRow) {
		if window := r.millis() / 10_000; window > open {
			for _, m := range groups.all {
				m.state.emit(out, m.device)
			}
			open = window
		}
		groups.of(r.device).add(r)
	}
}

// sessionByHand looks for sessions that have ended once a second.
func sessionByHand(out *handWriter) func(*handRow) {
	type session struct {
		totals
		last int64
	}
	var sessions fleet[session]
	var swept int64
	return func(r *handRow) {
		now := r.millis()
		if now >= swept+1000 {
			sessions.all = slices.DeleteFunc(sessions.all, func(m *member[session]) (ended bool) {
				ended = m.state.last+5000 <= now
				if ended {
					m.state.emit(out, m.device)
					delete(sessions.byName, string(m.device))
				}
				return ended
			})
			swept = now
		}
		s := sessions.of(r.device)
		s.add(r)
		s.last = now
	}
}

// slidingByHand keeps a ring of panes, and merges them for each window.
func slidingByHand(out *handWriter) func(*handRow) {
	const panes = 60
	var rings fleet[[panes]totals]
	var open int64
	return func(r *handRow) {
		if second := r.millis() / 1000; second > open {
			for _, m := range rings.all {
				var window totals
				for _, pane := range &m.state {
					window.merge(pane)
				}
				if m.state[second%panes] = (totals{}); window.n == panes {
					window.emit(out, m.device)
				}
			}
			open = second
		}
		rings.of(r.device)[open%panes].add(r)
	}
}

// streamJoinByHand takes rows of a and b in turn. Like Weir's, it keeps a row for twice the span, for those that come out of order.
func streamJoinByHand(out *handWriter) func(*handRow) {
	const span = 500
	type kept struct {
		at int64
		x  float64
	}
	var waiting fleet[[2][]kept]
	side := 1
	return func(r *handRow) {
		side = 1 - side
		sides, row := waiting.of(r.device), kept{r.millis(), float([2][]byte{r.temperature, r.humidity}[side])}
		stale := 0
		for _, other := range sides[1-side] {
			pair := [2]kept{}
			pair[side], pair[1-side] = row, other
			if other.at < row.at-2*span {
				stale++
			} else if max(row.at-other.at, other.at-row.at) <= span {
				out.begin(r.device).number(`,"temperature":`, pair[0].x).number(`,"humidity":`, pair[1].x).end()
			}
		}
		sides[1-side] = append(sides[1-side][:0], sides[1-side][stale:]...)
		sides[side] = append(sides[side], row)
	}
}
