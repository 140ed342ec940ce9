package engine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// windowShape is a window with times in milliseconds. One with a gap is a session, and one with a count a counting window.
type windowShape struct{ size, slide, gap, count int }

func (s windowShape) String() string {
	switch {
	case s.gap > 0:
		return fmt.Sprintf("SessionWindow('%dms')", s.gap)
	case s.count > 0:
		return fmt.Sprintf("CountingWindow(%d)", s.count)
	default:
		return fmt.Sprintf("SlidingWindow('%dms', '%dms')", s.size, s.slide)
	}
}

// The longest has enough panes for them to be packed.
var windowShapes = []windowShape{{size: 3000, slide: 3000}, {size: 3000, slide: 1000}, {size: 4000, slide: 500}, {size: 10_000, slide: 500}, {gap: 1500}, {count: 4}}

type editedWindow struct {
	selection
	shape windowShape
	// having is a column that must be at least 3, or empty. Rows whose x is below least are filtered.
	having string
	least  int
	// groups has the rows of every open window, by its key and its end.
	groups map[groupName][]editedRow
}

type groupName struct {
	d   string
	end int
}

func newEditedWindow(random *rand.Rand) editedModel {
	w := &editedWindow{shape: oneOfThese(random, windowShapes...), groups: map[groupName][]editedRow{}}
	w.edit(random, 0)
	return w
}

func (w *editedWindow) sql() string {
	text := fmt.Sprintf("SELECT d, window_final() AS final%s FROM s WHERE x >= %d GROUP BY d, %s", w.list(), w.least, w.shape)
	if w.having != "" {
		text += " HAVING " + w.having + " >= 3"
	}
	return text + " WITH (TIMESTAMP='ts', TIMEUNIT='ms', MAXOUTOFORDERNESS=0)"
}

func (w *editedWindow) edit(random *rand.Rand, next int) (flushed []string) {
	before := *w
	w.choose(random, []string{"count(x)", "sum(x)", "sum(y)", "min(y)", "max(z)", "first_value(z)", "last_value(x)", "collect(y)"}, next)
	w.least, w.having = random.IntN(3), ""
	if numeric := slices.DeleteFunc(slices.Clone(w.names), func(name string) bool { return name == "collect(y)" }); len(numeric) > 0 && random.IntN(3) == 0 {
		w.having = oneOfThese(random, numeric...)
	}
	if random.IntN(8) == 0 {
		w.shape = oneOfThese(random, windowShapes...)
	}
	mustFlush := w.shape != before.shape
	for _, rows := range w.groups {
		mustFlush = mustFlush || w.having != "" && rows[0].number < w.since[w.having]
	}
	if mustFlush {
		return before.fire(true, false, func(groupName) bool { return true })
	}
	return nil
}

func (w *editedWindow) push(row editedRow) []string {
	results := w.fire(false, true, func(g groupName) bool { return w.shape.count == 0 && g.end <= row.ts })
	switch s := w.shape; {
	case row.fields["x"] < w.least:
	case s.count > 0:
		open := groupName{d: row.d}
		w.groups[open] = append(w.groups[open], row)
		return w.fire(false, true, func(g groupName) bool { return len(w.groups[g]) == s.count })
	case s.gap > 0:
		var rows []editedRow
		for g, session := range w.groups {
			if g.d == row.d {
				rows = session
				delete(w.groups, g)
			}
		}
		w.groups[groupName{row.d, row.ts + s.gap}] = append(rows, row)
	default:
		for end := row.ts/s.slide*s.slide + s.slide; end <= row.ts+s.size; end += s.slide {
			w.groups[groupName{row.d, end}] = append(w.groups[groupName{row.d, end}], row)
		}
	}
	return results
}

func (w *editedWindow) flush() []string {
	return w.fire(true, true, func(groupName) bool { return w.shape.count == 0 })
}

func (w *editedWindow) fire(isFlushed, isFinal bool, isDue func(groupName) bool) (results []string) {
	for g, rows := range w.groups {
		if !isDue(g) {
			continue
		}
		delete(w.groups, g)
		if w.having != "" && aggregateOf(w.having, rows).(int) < 3 {
			continue
		}
		results = append(results, w.result(isFlushed, fmt.Sprintf(`"d":%q,"final":%t`, g.d, isFinal), func(call string) any {
			if rows[0].number < w.since[call] {
				return nil
			}
			return aggregateOf(call, rows)
		}))
	}
	return results
}

type editedAnalytics struct {
	selection
	least, enter int
	rows         []editedRow
	// entersAt has the threshold that each row met, by its number.
	entersAt map[int]int
}

func newEditedAnalytics(random *rand.Rand) editedModel {
	a := &editedAnalytics{entersAt: map[int]int{}}
	a.edit(random, 0)
	return a
}

const byD, alarmCall = " OVER (PARTITION BY d)", "hysteresis(z, ENTER, 2)" + byD

func (a *editedAnalytics) sql() string {
	return strings.ReplaceAll(fmt.Sprintf("SELECT d%s FROM s WHERE x >= %d", a.list(), a.least), "ENTER", fmt.Sprint(a.enter))
}

func (a *editedAnalytics) edit(random *rand.Rand, next int) []string {
	a.choose(random, []string{
		"lag(y)" + byD, "lag(y)", "acc_sum(x)" + byD, "acc_sum(x)", "row_number()" + byD, "max(y) OVER (PARTITION BY d ROWS 2 PRECEDING)", alarmCall,
	}, next)
	a.least, a.enter = random.IntN(3), 5+random.IntN(5)
	return nil
}

func (a *editedAnalytics) push(row editedRow) []string {
	if row.fields["x"] < a.least {
		return nil
	}
	a.rows, a.entersAt[row.number] = append(a.rows, row), a.enter
	return []string{a.result(false, fmt.Sprintf(`"d":%q`, row.d), func(call string) any {
		seen := slices.DeleteFunc(slices.Clone(a.rows), func(r editedRow) bool {
			return r.number < a.since[call] || strings.Contains(call, "PARTITION") && r.d != row.d
		})
		return a.compute(call, seen)
	})}
}

func (a *editedAnalytics) compute(call string, seen []editedRow) any {
	switch function, _, _ := strings.Cut(call, "("); function {
	case "lag":
		if len(seen) == 1 {
			return nil
		}
		return seen[len(seen)-2].fields["y"]
	case "acc_sum":
		return aggregateOf("sum(x)", seen)
	case "row_number":
		return len(seen)
	case "max":
		return aggregateOf("max(y)", seen[max(0, len(seen)-3):])
	default:
		isOn := false
		for _, r := range seen {
			isOn = r.fields["z"] >= a.entersAt[r.number] || isOn && r.fields["z"] > 2
		}
		return isOn
	}
}

func (*editedAnalytics) flush() []string { return nil }

type editedJoin struct {
	selection
	span int
	// where is a column that must be at least 3, or empty.
	where string
	rows  []editedRow
	// reached is the time of each stream's last row.
	reached map[string]int
}

func newEditedJoin(random *rand.Rand) editedModel {
	j := &editedJoin{span: 2000, reached: map[string]int{}}
	j.edit(random, 0)
	return j
}

func (j *editedJoin) sql() string {
	text := fmt.Sprintf("SELECT b.d AS d%s FROM a JOIN b WITHIN '%dms' ON a.d = b.d", j.list(), j.span)
	if j.where != "" {
		text += " WHERE " + j.where + " >= 3"
	}
	return text + " WITH (TIMESTAMP='ts', TIMEUNIT='ms', MAXOUTOFORDERNESS=0)"
}

func (j *editedJoin) edit(random *rand.Rand, next int) []string {
	span, had := j.span, slices.Clone(j.names)
	j.choose(random, []string{"a.x", "a.y", "a.z", "b.x", "b.y"}, next)
	j.where = ""
	if len(j.names) > 0 && random.IntN(3) == 0 {
		j.where = oneOfThese(random, j.names...)
	}
	if random.IntN(8) == 0 {
		j.span = oneOfThese(random, 1000, 2000, 5000)
	}
	lacksWhere := func(r editedRow) bool {
		stillWaits := r.ts+span >= j.reached[map[string]string{"a": "b", "b": "a"}[r.stream]]
		return j.where != "" && j.where[:1] == r.stream && r.number < j.since[j.where] && stillWaits
	}
	if j.span != span || j.where != "" && !slices.Contains(had, j.where) || slices.ContainsFunc(j.rows, lacksWhere) {
		j.rows = nil
	}
	return nil
}

func (j *editedJoin) push(row editedRow) (results []string) {
	for _, other := range j.rows {
		if other.stream == row.stream || other.d != row.d || row.ts-other.ts > j.span {
			continue
		}
		valueOf := func(column string) any {
			from := map[string]editedRow{row.stream: row, other.stream: other}[column[:1]]
			if from.number < j.since[column] {
				return nil
			}
			return from.fields[column[2:]]
		}
		if j.where == "" || valueOf(j.where).(int) >= 3 {
			results = append(results, j.result(false, fmt.Sprintf(`"d":%q`, row.d), valueOf))
		}
	}
	j.rows, j.reached[row.stream] = append(j.rows, row), row.ts
	return results
}

func (*editedJoin) flush() []string { return nil }

// editedPattern is a run of rows whose x is at least a threshold, and then one whose x is not.
type editedPattern struct {
	selection
	threshold int
	// keptSince has the number of the first row of which each field is kept.
	keptSince map[string]int
	runs      map[string][]editedRow
}

func newEditedPattern(random *rand.Rand) editedModel {
	p := &editedPattern{threshold: 3, runs: map[string][]editedRow{}}
	p.edit(random, 0)
	return p
}

func (p *editedPattern) sql() string {
	return fmt.Sprintf(`SELECT * FROM s MATCH_RECOGNIZE (PARTITION BY d ORDER BY ts MEASURES count(A.*) AS n%s PATTERN (A+ B) DEFINE A AS x >= %d, B AS x < %[2]d)`,
		strings.ReplaceAll(p.list(), "(", "(A."), p.threshold)
}

func fieldOf(call string) string { return call[len(call)-2:][:1] }

func (p *editedPattern) edit(random *rand.Rand, next int) []string {
	p.choose(random, []string{"sum(x)", "max(x)", "first(y)", "sum(y)", "last(z)", "min(z)"}, next)
	former := maps.Clone(p.keptSince)
	p.keptSince = map[string]int{}
	for _, call := range p.names {
		since, isKept := former[fieldOf(call)]
		if !isKept {
			since = next
		}
		p.keptSince[fieldOf(call)] = since
	}
	if threshold := 2 + random.IntN(3); random.IntN(6) == 0 && threshold != p.threshold {
		p.threshold = threshold
		clear(p.runs)
	}
	return nil
}

func (p *editedPattern) push(row editedRow) []string {
	run := p.runs[row.d]
	if row.fields["x"] >= p.threshold {
		p.runs[row.d] = append(run, row)
		return nil
	}
	delete(p.runs, row.d)
	if len(run) == 0 {
		return nil
	}
	return []string{p.result(false, fmt.Sprintf(`"d":%q,"n":%d`, row.d, len(run)), func(call string) any {
		if run[0].number < p.keptSince[fieldOf(call)] {
			return nil
		}
		return aggregateOf(call, run)
	})}
}

func (*editedPattern) flush() []string { return nil }
