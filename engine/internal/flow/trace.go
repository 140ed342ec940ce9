package flow

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// Trace records what the operators do with each input row. A pipeline has one only while it is recorded,
// so operators test Context.Trace for nil first. Input rows are numbered from 0, in order of arrival.
type Trace struct {
	Rows []TracedRow
	// Lineage is that of the row under way.
	Lineage
	TracedWindows

	held map[heldRow]Lineage
	env  eval.Env // for spelling keys
}

// Lineage says what a row inside the query was made from: input rows, or a window. It is empty where that is not known.
type Lineage struct {
	Origins  []int
	ResultOf *TracedWindow
}

// TracedRow is what has become of one input row.
type TracedRow struct {
	// Time is Undated until the row has been dated. IsRedated is set if an operator has gone by another time than its stream's.
	Time      int64
	IsRedated bool
	// Watermark is that of the row's key, if HasOwnWatermark is set. It is Dawn where that is not known.
	Watermark       int64
	HasOwnWatermark bool
	Key             string
	IsMatched       bool
	Windows         []*TracedWindow

	isGrouped bool
}

// heldRow names a row that an operator has stored, by the operator and its own number for the row.
type heldRow struct {
	holder any
	number int64
}

// NewTrace returns one that has had no row.
func NewTrace() *Trace {
	return &Trace{held: map[heldRow]Lineage{}, TracedWindows: newTracedWindows()}
}

// Hold notes that an operator has stored the row under way.
func (t *Trace) Hold(holder any, number int64) { t.held[heldRow{holder, number}] = t.Lineage }

// HoldWindow is Hold for an operator that stores the results of one window together, and does not tell them apart. Their number is 0.
func (t *Trace) HoldWindow(holder any) { t.held[heldRow{holder, 0}] = Lineage{ResultOf: t.ResultOf} }

// Release makes the row under way one that is made from stored rows. Call restore once it has gone on.
func (t *Trace) Release(holder any, numbers ...int64) (restore func()) {
	var lineage Lineage
	for i, number := range numbers {
		part := t.held[heldRow{holder, number}]
		lineage.Origins = append(lineage.Origins, part.Origins...)
		if i == 0 {
			lineage.ResultOf = part.ResultOf
		} else if part.ResultOf != lineage.ResultOf {
			lineage.ResultOf = nil
		}
	}
	slices.Sort(lineage.Origins)
	lineage.Origins = slices.Compact(lineage.Origins)
	return t.follow(lineage)
}

func (t *Trace) follow(lineage Lineage) (restore func()) {
	before := t.Lineage
	t.Lineage = lineage
	return func() { t.Lineage = before }
}

// Match notes that the row under way is a joined pair, or a pattern's match.
func (t *Trace) Match() {
	for _, origin := range t.Origins {
		t.Rows[origin].IsMatched = true
	}
}

// Partition notes the key of the row under way, as the first so many values of an encoded list. A row keeps its first key.
func (t *Trace) Partition(key []byte, parts int) {
	for _, origin := range t.Origins {
		if row := &t.Rows[origin]; row.Key == "" {
			row.Key = t.spell(key, parts)
		}
	}
}

// Group is Partition for GROUP BY, whose key, if it has one, takes the place of an earlier partition's.
func (t *Trace) Group(key []byte, parts int) {
	for _, origin := range t.Origins {
		if row := &t.Rows[origin]; !row.isGrouped && parts > 0 {
			row.Key = t.spell(key, parts)
			row.isGrouped = true
		}
	}
}

// Date notes the time by which an operator places the row under way, unless that is made of several input rows.
func (t *Trace) Date(time int64) {
	if len(t.Origins) != 1 {
		return
	}
	if row := &t.Rows[t.Origins[0]]; row.Time != time && !row.IsMatched {
		row.Time = time
		row.IsRedated = true
	}
}

// OwnWatermark notes the watermark of the key of the row under way.
func (t *Trace) OwnWatermark(watermark int64) {
	for _, origin := range t.Origins {
		t.Rows[origin].Watermark = watermark
		t.Rows[origin].HasOwnWatermark = true
	}
}

// spell returns the start of a key, for people.
func (t *Trace) spell(key []byte, parts int) string {
	const longest = 256
	t.env.Arena.Reset()
	texts := make([]string, parts)
	for i := range texts {
		var part value.Value
		part, key = state.NextValue(key)
		texts[i] = "NULL"
		if !part.IsNull() {
			texts[i] = t.env.Text(part)
		}
	}
	text := strings.Join(texts, ", ")
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), longest)], ""))
}
