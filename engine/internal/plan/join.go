package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// joining plans one JOIN.
type joining struct {
	*block
	syntax.Join
	pairing *join.Pairing
	// sides read each side's own rows, and joined the row that is made of both.
	sides  [2]*relation
	joined *relation
}

func (b *block) join(clause syntax.Join) {
	j := &joining{block: b, Join: clause, pairing: &join.Pairing{Calendar: b.calendar(), Keep: [2]bool{clause.KeepLeft, clause.KeepRight}}}
	b.spell("join %q %q %q %t %t %t %d %q", clause.Source.Alias, clause.Source.Columns, syntax.Format(clause.Source.Unnest),
		clause.KeepLeft, clause.KeepRight, clause.AsOf, clause.Within, syntax.Format(clause.On))
	if table, isTable := b.table(clause.Source); isTable {
		j.planTable(table)
	} else if clause.Source.Unnest != nil {
		j.planUnnest()
	} else {
		j.planStreams()
	}
	b.relation = j.joined
}

// pair sets the two sides, and the relation in which a column of either is carried once something reads it.
func (j *joining) pair(right *relation) {
	j.sides, j.joined = [2]*relation{j.relation, right}, j.newRelation(j.feed)
	j.joined.layout = j.pairing.Layout
	for side, r := range j.sides {
		for _, s := range r.sources {
			carried, slots := *s, map[string]eval.Func{}
			carried.read = func(names []string, at syntax.Span) eval.Func {
				text := s.pathText(names)
				if slots[text] == nil {
					slots[text] = eval.Slot(j.pairing.Carry(side, text, s.read(names, at)))
				}
				return slots[text]
			}
			spares := map[string]eval.Func{}
			carried.readSpare = func(names []string) eval.Func {
				text := s.pathText(names)
				if spares[text] == nil {
					j.repeat(len(text), j.Span)
					spares[text] = j.pairing.CarrySpare(side, text, s.readSpare(names))
				}
				return spares[text]
			}
			j.joined.sources = append(j.joined.sources, &carried)
		}
	}
}

func (s *source) pathText(names []string) string {
	path := pathOf(names)
	path.Source = s.alias
	return syntax.Format(path)
}

func (j *joining) planUnnest() {
	columns := j.Source.Columns
	element := &rows{}
	for _, name := range columns {
		element.columns = append(element.columns, flow.Column{Name: name, Role: flow.Named})
	}
	j.pair(j.newRelation(feed{}, j.derivedSource(j.Source.Alias, j.streamName(), element)))
	array := j.binder.Bind(j.Source.Unnest)
	j.Unnests = true
	j.joined.then("unnest", syntax.Format(j.Source.Unnest)+" as "+strings.Join(columns, ", "), func(ctx *flow.Context, next flow.Operator) flow.Operator {
		return join.NewUnnest(ctx, next, j.pairing, array)
	})
}

func (j *joining) planTable(table Table) {
	name := j.Source.Name
	switch at := j.Span; {
	case j.KeepRight || j.AsOf:
		syntax.RefuseWithHint(at, "use JOIN or LEFT JOIN", "%s is a table, which has no time, and whose unmatched rows never come out", name)
	case j.Within != syntax.NoSpan:
		syntax.RefuseWithHint(at, "remove WITHIN", "%s is a table, which has no time", name)
	case j.Batch && table.Key != nil:
		syntax.Refuse(at, "the table %s is filled by a stream, and a batch keeps nothing between messages", name)
	}
	if !slices.Contains(j.Tables, name) {
		j.Tables = append(j.Tables, name)
	}
	rows := j.newDecoded(name)
	shape := rows.shape
	j.pair(j.newRelation(feed{}, rows.source(j.Source.Alias)))
	j.assignBareNames()
	j.spell("table %q %q", name, table.Key)
	fields := j.bindConditions(conjuncts(j.On))
	detail := j.describe("the table " + name)
	switch {
	case table.Key != nil:
		j.planUpserts(table.Key, rows, detail)
	case table.Remote:
		j.planRemote(table.RemoteKey, shape, fields, detail)
	case table.Source != nil:
		if len(fields) == 0 || slices.ContainsFunc(fields, func(e syntax.Expr) bool { _, ok := fieldPath(e); return !ok }) {
			syntax.Refuse(j.On.Pos(), "the table %s is looked up by its key, so each equality must have one of its fields alone on one side", name)
		}
		j.joined.then("join", detail, func(ctx *flow.Context, next flow.Operator) flow.Operator {
			return join.NewLookup(ctx, next, j.pairing, table.Source, shape)
		})
	default:
		index := &join.Index{Name: name, Shape: shape, Pairing: j.pairing, Source: rows.number, Census: j.Census}
		j.Indexes = append(j.Indexes, index)
		j.joined.then("join", detail, func(ctx *flow.Context, next flow.Operator) flow.Operator { return join.NewIndexed(ctx, next, index) })
	}
}

func (j *joining) planUpserts(key []string, rows *decoded, detail string) {
	input := &Input{Name: j.Source.Name, IsTable: true, Shape: rows.shape, Source: rows.number}
	j.Inputs = append(j.Inputs, input)
	var primary []eval.Func
	for _, field := range key {
		path := FieldPath(field)
		if path == nil {
			syntax.Refuse(j.Source.Span, "the key %q of the table %s does not name a field", field, input.Name)
		}
		primary = append(primary, j.sides[join.Right].binder.Bind(path))
	}
	j.joined.feed = merge(&Node{Verb: "join", Detail: detail, Start: func(ctx *flow.Context, next flow.Operator) []flow.Operator {
		return join.NewUpserted(ctx, next, j.pairing, primary)
	}}, j.feed, feed{node: &Node{Input: input}})
	j.keeps("one row of " + input.Name + " for each " + strings.Join(key, ", "))
}

func (j *joining) planStreams() {
	j.pair(j.from(j.Source))
	j.assignBareNames()
	left, right := j.sides[join.Left], j.sides[join.Right]
	spec := &join.Spec{Pairing: j.pairing, Name: "the join with " + j.Source.Alias, AsOf: j.AsOf, Batch: j.Batch}
	node := &Node{Verb: "join", Start: func(ctx *flow.Context, next flow.Operator) []flow.Operator { return join.NewStreams(ctx, next, spec) }}
	j.joined.feed = merge(node, left.feed, right.feed)
	j.joined.requireFinal("join")
	j.refusePerKey(j.Span)
	j.joined.remembers = true
	j.joined.matched = false
	node.MeasuresSpans = !j.Batch && !j.joined.onEventTime() && !j.joined.grouped
	j.await(&j.joined.feed, j.Span, true)
	j.options.heed(optionTTL) // a row's key is in use for as long as the row can match
	conditions := conjuncts(j.On)
	if j.Batch {
		if j.Within != syntax.NoSpan || j.AsOf {
			syntax.RefuseWithHint(j.Span, "put a condition on the time in ON", "the rows of a batch have no time, so WITHIN and ASOF do not apply")
		}
		node.Detail = j.describe(j.Source.Alias)
	} else {
		conditions = j.bound(spec, conditions)
		j.HasStreamJoin, j.joined.scattered = true, j.joined.scattered || j.KeepLeft || j.KeepRight
		node.Detail = j.describe(fmt.Sprintf("%s, from %s to %s after the left row,", j.Source.Alias, formatNanos(spec.Low), formatNanos(spec.High)))
		j.keeps("the rows of each side of " + spec.Name + " for as long as they can match, with only the columns that are read")
		j.setDefaults(time.Duration(max(spec.High, -spec.Low)))
		for _, s := range j.joined.sources[:len(left.sources)] {
			s.slack = value.AddClamped(s.slack, max(0, spec.High))
		}
		j.joined.find(j.Source.Alias).slack = max(0, -spec.Low)
	}
	j.bindConditions(conditions)
}

// setDefaults gives the streams of a join its span as their disorder and idle time, unless they have their own.
func (j *joining) setDefaults(span time.Duration) {
	for _, input := range withSuperseded(j.joined.inputs) {
		if input.Timing.Timestamp == nil || input.joined {
			continue
		}
		input.joined = true
		if input.options[optionDisorder] == nil {
			input.Timing.Disorder = span
		}
		if input.options[optionIdle] == nil {
			input.Timing.Idle = span
		}
	}
}

func (j *joining) refuseUnbounded() {
	hint := "add WITHIN, as in JOIN " + j.Source.Alias + " WITHIN 10 SECONDS ON …, or bound its TIMESTAMP field in ON, with BETWEEN and INTERVAL"
	if j.Source.Query != nil || j.around.named[j.Source.Name] != nil {
		syntax.RefuseWithHint(j.Span, hint, "a join of streams needs a bound in time, on both sides")
	}
	if nearest := syntax.DidYouMean(j.Source.Name, slices.Sorted(maps.Keys(j.Settings.Tables))); nearest != "" {
		hint = nearest + " For a stream, " + hint
	} else {
		hint = "declare the table or, for a stream, " + hint
	}
	syntax.RefuseWithHint(j.Source.Span, hint, "%s is not a declared table, and a join of streams needs a bound in time, on both sides", j.Source.Name)
}

func formatNanos(nanos int64) string { return syntax.FormatDuration(time.Duration(nanos)) }

func (j *joining) describe(partner string) string {
	kind := map[[2]bool]string{{false, false}: "INNER", {true, false}: "LEFT", {false, true}: "RIGHT", {true, true}: "FULL"}[j.pairing.Keep]
	if j.AsOf {
		kind = "ASOF " + kind
	}
	return kind + " with " + partner + " on " + syntax.Format(j.On)
}

// conjuncts splits a condition at its ANDs.
func conjuncts(e syntax.Expr) (parts []syntax.Expr) {
	chain, ok := e.(*syntax.Chain)
	if !ok || chain.Ops[0] != "AND" {
		return []syntax.Expr{e}
	}
	for _, term := range chain.Terms {
		parts = append(parts, conjuncts(term)...)
	}
	return parts
}

// readsSides reports which sides of the join an expression reads.
func (j *joining) readsSides(e syntax.Expr) (reads [2]bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		if path, ok := fieldPath(e); ok {
			isRight := path.Source == j.Source.Alias
			reads[join.Left], reads[join.Right] = reads[join.Left] || !isRight, reads[join.Right] || isRight
		}
	})
	return reads
}

var onlyLeft, onlyRight = [2]bool{true, false}, [2]bool{false, true}

// keyOf returns the left and the right side of a condition, if it is an equality between the two sides of the join.
func (j *joining) keyOf(e syntax.Expr) (left, right syntax.Expr, isKey bool) {
	equality, ok := e.(*syntax.Comparison)
	if !ok || equality.Op != "=" {
		return nil, nil, false
	}
	left, right = equality.X, equality.Y
	if j.readsSides(left) == onlyRight {
		left, right = right, left
	}
	return left, right, j.readsSides(left) == onlyLeft && j.readsSides(right) == onlyRight
}

// isConstantEquality reports whether e is such as 1 = 1, which asks for every pair.
func (j *joining) isConstantEquality(e syntax.Expr) bool {
	equality, ok := e.(*syntax.Comparison)
	return ok && equality.Op == "=" && j.readsSides(e) == [2]bool{}
}

// bindConditions makes keys of the equalities between the sides, and returns the right side of each.
func (j *joining) bindConditions(conditions []syntax.Expr) (rightKeys []syntax.Expr) {
	hasEquality := false
	for _, e := range conditions {
		left, right, isKey := j.keyOf(e)
		hasEquality = hasEquality || isKey || j.isConstantEquality(e) || j.mayJoinSides(e)
		if !isKey {
			j.pairing.Conditions = append(j.pairing.Conditions, j.joined.binder.Condition(e))
			continue
		}
		for side, key := range []syntax.Expr{left, right} {
			j.pairing.Keys[side] = append(j.pairing.Keys[side], j.sides[side].binder.Bind(key))
			j.pairing.KeyNames[side] = append(j.pairing.KeyNames[side], syntax.Format(key))
		}
		rightKeys = append(rightKeys, right)
	}
	if hasEquality {
		return rightKeys
	}
	for _, e := range conditions {
		if equality, ok := e.(*syntax.Comparison); ok && equality.Op == "=" {
			j.refuseQuoted("so ON has no equality between the two sides", equality.X, equality.Y)
		}
	}
	hint := fmt.Sprintf("write ON id = %s.id, joined to any other condition by AND; a bare name belongs to the first source that has it", j.Source.Alias)
	syntax.RefuseWithHint(j.On.Pos(), hint, "ON needs an equality between the two sides")
	return nil
}
