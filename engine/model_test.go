package engine_test

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// The model keeps every row, and works each window out afresh from the rules. Times are milliseconds.

type modelRow struct {
	key  string
	time int64
	v    float64 // NaN for NULL
	seq  int
}

type modelGroup struct {
	key        string
	start, end int64
	rows       []modelRow // in order of arrival
	// until is the time of an early result. mean is the time-weighted one, as the rows then were.
	until int64
	early bool
	mean  any
}

type modelWindow struct {
	kind               string
	size, slide        int64 // a session's gap, a counting window's n, or a global window's threshold
	disorder, lateness int64
	offset, every      int64
	fill, weighs       bool
}

type model struct {
	modelWindow
	watermark int64
	// closedTo is where the watermark last fired a window, or ended its lateness.
	closedTo int64
	// earlyAt is when the passing of time next changes the early results.
	earlyAt int64
	rows    []modelRow    // of tumbling and sliding windows
	groups  []*modelGroup // the other kinds
	// windows are the results so far, and late counts the rejected rows.
	windows [][]modelGroup
	late    int
	// keys are in order of first appearance. FILL emits their windows that end after fillFrom.
	keys     []string
	fillFrom map[string]int64
	// changed holds the rows since the last early results, by seq.
	changed map[int]bool
}

const modelDawn = math.MinInt64 / 2

// ends lists the tumbling or sliding windows that hold a time.
func (m *model) ends(t int64) (ends []int64) {
	for start := t - m.size + 1; start <= t; start++ {
		if (start-m.offset)%m.slide == 0 {
			ends = append(ends, start+m.size)
		}
	}
	return ends
}

func (m *model) groupsIn(end int64) (groups []modelGroup) {
	for _, key := range m.keys {
		if m.fill && end > m.fillFrom[key] {
			groups = append(groups, modelGroup{key: key, start: end - m.size, end: end})
		}
	}
	for _, row := range m.rows {
		if row.time < end-m.size || row.time >= end {
			continue
		}
		at := slices.IndexFunc(groups, func(g modelGroup) bool { return g.key == row.key })
		if at < 0 {
			at, groups = len(groups), append(groups, modelGroup{key: row.key, start: end - m.size, end: end})
		}
		groups[at].rows = append(groups[at].rows, row)
	}
	return groups
}

// add takes a row that passed WHERE, and reports whether it counts towards the watermark.
func (m *model) add(row modelRow) bool {
	taken := true
	switch m.kind {
	case "tumbling", "sliding":
		taken = m.addToWindows(row)
	case "session":
		taken = m.addToSession(row)
	default:
		m.addToRun(row)
	}
	if !taken {
		m.late++
	}
	m.changed[row.seq] = true
	return taken
}

func (m *model) addToWindows(row modelRow) bool {
	ends := m.ends(row.time)
	open := slices.DeleteFunc(slices.Clone(ends), func(end int64) bool { return end+m.lateness <= m.watermark })
	if len(open) == 0 {
		return len(ends) == 0
	}
	if !slices.Contains(m.keys, row.key) {
		m.keys, m.fillFrom[row.key] = append(m.keys, row.key), row.time
	}
	m.rows, m.fillFrom[row.key] = append(m.rows, row), min(m.fillFrom[row.key], row.time)
	for _, end := range open {
		if end <= m.watermark {
			m.emit(slices.DeleteFunc(m.groupsIn(end), func(g modelGroup) bool { return g.key != row.key })...)
		}
	}
	return true
}

func (m *model) addToSession(row modelRow) bool {
	session := &modelGroup{key: row.key, start: row.time, end: row.time + m.size, rows: []modelRow{row}}
	others := slices.DeleteFunc(slices.Clone(m.groups), func(g *modelGroup) bool {
		joins := g.rows[0].key == row.key && g.end+m.lateness > m.watermark && row.time < g.end && g.start < row.time+m.size
		if joins {
			session.start, session.end, session.rows = min(session.start, g.start), max(session.end, g.end), append(session.rows, g.rows...)
		}
		return joins
	})
	if session.end+m.lateness <= m.watermark {
		return false
	}
	slices.SortFunc(session.rows, func(a, b modelRow) int { return a.seq - b.seq })
	m.groups = append(others, session)
	if session.end <= m.watermark {
		m.emit(*session)
	}
	return true
}

func (m *model) addToRun(row modelRow) {
	at := slices.IndexFunc(m.groups, func(g *modelGroup) bool { return g.rows[0].key == row.key })
	if at < 0 {
		at, m.groups = len(m.groups), append(m.groups, &modelGroup{key: row.key, start: row.time, end: row.time})
	}
	g := m.groups[at]
	g.start, g.end, g.rows = min(g.start, row.time), max(g.end, row.time), append(g.rows, row)
	if m.kind == "counting" && int64(len(g.rows)) == m.size || m.kind == "global" && total(values(g.rows)) >= float64(m.size) {
		m.emit(*g)
		m.groups = slices.Delete(m.groups, at, at+1)
	}
}

func (m *model) emit(groups ...modelGroup) {
	for i := range groups {
		groups[i].mean = m.weigh(groups[i])
	}
	if len(groups) > 0 {
		m.windows = append(m.windows, groups)
	}
}

// weigh averages the value that holds in each millisecond.
func (m *model) weigh(g modelGroup) any {
	rows := slices.Concat(slices.DeleteFunc(slices.Clone(m.rows), func(r modelRow) bool { return r.key != g.key || r.time >= g.start }), g.rows)
	rows = slices.DeleteFunc(rows, func(r modelRow) bool { return math.IsNaN(r.v) })
	slices.SortStableFunc(rows, func(a, b modelRow) int { return cmp.Compare(a.time, b.time) })
	if len(rows) == 0 {
		return nil
	}
	end := g.end
	if g.early {
		end = max(g.until, rows[len(rows)-1].time)
	}
	var held []float64
	for t, i := max(g.start, rows[0].time), 0; t < end; t++ {
		for i+1 < len(rows) && rows[i+1].time <= t {
			i++
		}
		held = append(held, rows[i].v)
	}
	if len(held) == 0 {
		return rows[len(rows)-1].v
	}
	return total(held) / float64(len(held))
}

// open lists the windows that end after the watermark and hold a row or, for FILL, end by a time.
func (m *model) open(fillTo int64) (windows [][]modelGroup) {
	ends := map[int64]bool{}
	for _, row := range m.rows {
		for _, end := range m.ends(row.time) {
			ends[end] = true
		}
	}
	for _, key := range m.keys {
		for end := max(m.fillFrom[key], m.watermark) + 1; m.fill && end <= fillTo; end++ {
			if (end-m.size-m.offset)%m.slide == 0 {
				ends[end] = true
			}
		}
	}
	for _, end := range slices.Sorted(maps.Keys(ends)) {
		windows = append(windows, m.groupsIn(end))
	}
	if m.kind == "session" {
		slices.SortFunc(m.groups, func(a, b *modelGroup) int { return cmp.Or(cmp.Compare(a.end, b.end), a.rows[0].seq-b.rows[0].seq) })
		for _, session := range m.groups {
			windows = append(windows, []modelGroup{*session})
		}
	}
	return slices.DeleteFunc(windows, func(groups []modelGroup) bool { return groups[0].end <= m.watermark })
}

func (m *model) multiple(t int64) int64 { return t - (t%m.every+m.every)%m.every }

// reach fires the windows that end by a watermark and, if that passes a multiple of EMITEVERY, the changed groups of the others.
func (m *model) reach(watermark int64) {
	if watermark <= m.watermark {
		return
	}
	early := m.every > 0 && m.multiple(watermark) > m.watermark && watermark >= m.earlyAt
	for _, groups := range m.open(watermark) {
		if groups[0].end <= watermark {
			m.emit(groups...)
			m.closedTo = max(m.closedTo, groups[0].end)
		} else if early {
			for i := range groups {
				groups[i].early, groups[i].until = true, m.multiple(watermark)
			}
			m.emit(slices.DeleteFunc(groups, func(g modelGroup) bool {
				return !slices.ContainsFunc(g.rows, func(r modelRow) bool { return m.weighs || m.changed[r.seq] })
			})...)
		}
	}
	m.watermark = watermark
	if early {
		clear(m.changed)
	}
	var lastEnds []int64
	for _, row := range m.rows {
		lastEnds = append(lastEnds, slices.Max(m.ends(row.time)))
	}
	for _, session := range m.groups {
		lastEnds = append(lastEnds, session.end)
	}
	for _, end := range lastEnds {
		if end+m.lateness <= watermark {
			m.closedTo = max(m.closedTo, end+m.lateness)
		} else if early && m.weighs {
			m.earlyAt = m.multiple(watermark) + m.every
		}
	}
}

// resume takes back what idleness has added to the watermark, as far as that has closed nothing.
func (m *model) resume(own int64) { m.watermark = min(m.watermark, max(own, m.closedTo)) }

func (m *model) flush() {
	horizon := int64(modelDawn)
	for _, row := range m.rows {
		horizon = max(horizon, slices.Max(m.ends(row.time)))
	}
	for _, groups := range m.open(horizon) {
		m.emit(groups...)
	}
	for key, from := range m.fillFrom {
		m.fillFrom[key] = max(from, horizon)
	}
	m.rows, m.groups, m.earlyAt = nil, nil, modelDawn
}

func values(rows []modelRow) (list []float64) {
	for _, row := range rows {
		if !math.IsNaN(row.v) {
			list = append(list, row.v)
		}
	}
	return list
}

func total(list []float64) (sum float64) {
	for _, v := range list {
		sum += v
	}
	return sum
}

func distinct(list []float64) (once []float64) {
	for _, v := range list {
		if !slices.Contains(once, v) {
			once = append(once, v)
		}
	}
	return once
}

func variance(list []float64) (squares float64) {
	for _, v := range list {
		squares += math.Pow(v-total(list)/float64(len(list)), 2)
	}
	return squares / float64(len(list))
}

// modelAggregate computes one column from a group that has at least one value.
type modelAggregate struct {
	sql     string
	compute func(rows []modelRow, v []float64) any
}

func byTime(rows []modelRow) []float64 {
	return values(slices.SortedStableFunc(slices.Values(rows), func(a, b modelRow) int { return cmp.Compare(a.time, b.time) }))
}

func sorted(v []float64) []float64 { return slices.Sorted(slices.Values(v)) }

var constantAggregates = []modelAggregate{
	{"sum(v)", func(_ []modelRow, v []float64) any { return total(v) }},
	{"avg(v)", func(_ []modelRow, v []float64) any { return total(v) / float64(len(v)) }},
	{"min(v)", func(_ []modelRow, v []float64) any { return slices.Min(v) }},
	{"max(v)", func(_ []modelRow, v []float64) any { return slices.Max(v) }},
	{"var(v)", func(_ []modelRow, v []float64) any { return variance(v) }},
	{"bool_or(v > 5)", func(_ []modelRow, v []float64) any { return slices.Max(v) > 5 }},
	{"first_value(v)", func(rows []modelRow, _ []float64) any { return byTime(rows)[0] }},
	{"last_value(v || '') * 1", func(rows []modelRow, v []float64) any { return byTime(rows)[len(v)-1] }},
	{"arg_max(seq, v)", func(rows []modelRow, v []float64) any {
		return rows[slices.IndexFunc(rows, func(r modelRow) bool { return r.v == slices.Max(v) })].seq
	}},
	{"mergeable_range(v)", func(_ []modelRow, v []float64) any { return slices.Max(v) - slices.Min(v) }},
}

var keepingAggregates = []modelAggregate{
	{"collect(v)", func(_ []modelRow, v []float64) any { return v }},
	{"deduplicate(v)", func(_ []modelRow, v []float64) any { return distinct(v) }},
	{"sum(DISTINCT v)", func(_ []modelRow, v []float64) any { return total(distinct(v)) }},
	{"nullif(count(DISTINCT v), 0)", func(_ []modelRow, v []float64) any { return len(distinct(v)) }},
	{"percentile(v, 0.75)", func(_ []modelRow, v []float64) any { return sorted(v)[3*(len(v)-1)/4] }},
	{"median(v)", func(_ []modelRow, v []float64) any { return (sorted(v)[(len(v)-1)/2] + sorted(v)[len(v)/2]) / 2 }},
	{"replayed_range(v)", func(_ []modelRow, v []float64) any { return slices.Max(v) - slices.Min(v) }},
	{"nth_value(v, 3)", func(rows []modelRow, v []float64) any {
		if len(v) < 3 {
			return nil
		}
		return byTime(rows)[2]
	}},
}
