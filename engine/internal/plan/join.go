package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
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
	// parts holds each column that is carried, by its canonical text.
	parts map[string]*typed.Part
	// conditions are the rest of ON beside its keys.
	conditions []syntax.Expr
	// equatesWindows is set if ON bounds the time by an equality of the bounds of two windows.
	equatesWindows bool
	// hashesNulls is set if IS NOT DISTINCT FROM gives a key. Under WITHIN or an interval it is a condition, as saved states have it.
	hashesNulls bool
	// triesAllPairs is set if any condition on both sides will do for ON.
	triesAllPairs bool
}

func (b *block) join(clause syntax.Join) *joining {
	j := &joining{
		block: b, Join: clause, parts: map[string]*typed.Part{},
		pairing: &join.Pairing{Calendar: b.calendar(), Keep: [2]bool{clause.KeepLeft, clause.KeepRight}},
	}
	b.spell("join %q %q %q %t %t %t %d %q", clause.Source.Alias, clause.Source.Columns, syntax.Format(clause.Source.Unnest),
		clause.KeepLeft, clause.KeepRight, clause.AsOf, clause.Within, syntax.Format(clause.On))
	j.checkSystemTime()
	if table, isTable := b.table(clause.Source); isTable {
		j.planTable(table)
	} else if clause.Source.Unnest != nil {
		j.planUnnest()
	} else {
		j.planStreams()
	}
	if clause.IsHidden {
		j.joined.find(clause.Source.Alias).isHidden = true
	}
	b.relation = j.joined
	return j
}

// pair sets the two sides, and the relation in which a column of either is carried once something reads it.
func (j *joining) pair(right *relation) {
	j.sides, j.joined = [2]*relation{j.relation, right}, j.newRelation(j.feed)
	j.joined.stored = j.stored
	for side, r := range j.sides {
		for _, s := range r.sources {
			carried, slots := *s, map[string]eval.Func{}
			carried.read = func(names []string, at syntax.Span) eval.Func {
				text := s.pathText(names)
				if slots[text] == nil {
					slots[text] = eval.Slot(j.pairing.Carry(side, s.read(names, at), j.part(side, s, names)))
				}
				return slots[text]
			}
			spares := map[string]eval.Func{}
			carried.readSpare = func(names []string) eval.Func {
				text := s.pathText(names)
				if spares[text] == nil {
					j.repeat(len(text), j.Span)
					spares[text] = j.pairing.CarrySpare(side, s.readSpare(names), j.part(side, s, names))
				}
				return spares[text]
			}
			j.joined.sources = append(j.joined.sources, &carried)
		}
	}
}

var sideNames = [2]string{"left", "right"}

// part returns the column that carries a path into a source of one side.
func (j *joining) part(side int, s *source, names []string) *typed.Part {
	text := s.pathText(names)
	if j.parts[text] == nil {
		j.parts[text] = &typed.Part{Name: text, Holds: s.check(names), Form: sideNames[side]}
	}
	return j.parts[text]
}

// checkJoined makes the paths into the joined row mean what check says of each side's sources.
func (j *joining) checkJoined(check func(side int, s *source, names []string) *typed.Expr) {
	joined := j.joined.sources
	for side, r := range j.sides {
		for i, s := range r.sources {
			joined[i].check = func(names []string) *typed.Expr { return check(side, s, names) }
		}
		joined = joined[len(r.sources):]
	}
}

// pairs checks ON, which must be bound. Call checkJoined afterwards.
func (j *joining) pairs(partner string) logical.Pairs {
	j.checkJoined(func(side int, s *source, names []string) *typed.Expr {
		return &typed.Expr{Op: sideNames[side] + " ?", Args: []*typed.Expr{s.check(names)}}
	})
	return logical.Pairs{Pairing: j.pairing, Partner: partner, On: j.checker(j.joined).check(j.On), OnText: syntax.Format(j.On)}
}

func (j *joining) stored() (*flow.Layout, *typed.Expr) {
	row := &typed.Expr{Kind: typed.Object}
	for _, part := range j.pairing.Columns() {
		row.Path, row.Args = append(row.Path, part.Name), append(row.Args, part.Value())
	}
	return j.pairing.Layout(), row
}

func (s *source) pathText(names []string) string {
	path := pathOf(names)
	path.Source = s.alias
	return syntax.Format(path)
}

func (j *joining) planUnnest() {
	op := &logical.UnnestJoin{Pairing: j.pairing, Read: j.binder.Bind(j.Source.Unnest), Text: syntax.Format(j.Source.Unnest), Columns: j.Source.Columns}
	op.Array = j.checker(j.relation).check(j.Source.Unnest)
	values := []*typed.Expr{elementOf(op.Array), {Op: "ordinality(?)", Type: typed.Integer, Args: []*typed.Expr{op.Array}}}
	element := &rows{}
	for i, name := range op.Columns {
		element.columns = append(element.columns, logical.Column{Column: flow.Column{Name: name, Role: flow.Named}, Value: values[i]})
	}
	j.pair(j.newRelation(feed{}, j.derivedSource(j.Source.Alias, j.streamName(), element)))
	j.Unnests = true
	j.joined.keys = nil
	j.joined.then(op)
}

func (j *joining) planTable(table Table) {
	name, values := j.Source.Name, j.valuesOf(j.Source)
	if values != nil {
		name = valuesName
		if c := j.around.named[j.Source.Name]; c != nil {
			j.repeat(c.size, j.Source.Span)
			c.used = true
		}
	}
	switch at := j.Span; {
	case j.KeepRight && (!j.WindowFirst || table.Remote || table.Source != nil) || j.AsOf:
		syntax.RefuseWithHint(at, "use JOIN or LEFT JOIN", "%s is a table, which has no time, and whose unmatched rows never come out", name)
	case j.Within != syntax.NoSpan:
		syntax.RefuseWithHint(at, "remove WITHIN", "%s is a table, which has no time", name)
	case j.Batch && table.Key != nil:
		syntax.Refuse(at, "the table %s is filled by a stream, and a batch keeps nothing between messages", name)
	}
	if values == nil && !slices.Contains(j.Tables, name) {
		j.Tables = append(j.Tables, name)
	}
	if table.Key != nil && j.live != nil {
		j.planLiveTable(table)
		return
	}
	rows := j.decodedAs(name, j.Source.Typing)
	shape := rows.shape
	row := &typed.Expr{Kind: typed.Table, Op: name}
	j.pair(j.newRelation(feed{}, rows.source(j.Source.Alias, row)))
	j.assignBareNames()
	j.spell("table %q %q", name, table.Key)
	if table.Filled != nil && table.Filled.Last > 0 {
		j.joined.find(j.Source.Alias).read(nil, j.Span) // so that its rows can be shown, and any edit finds its columns
	}
	j.joined.keys = withTable(j.keys, j.Source.Alias)
	fields := j.bindConditions(conjuncts(j.On))
	if !table.matchesOnce(fields) {
		j.Multiplying = append(j.Multiplying, name)
	}
	pairs := j.pairs(name)
	matched := &typed.Expr{Op: "? ON ?", Args: []*typed.Expr{row, pairs.On}}
	j.checkJoined(func(side int, s *source, names []string) *typed.Expr {
		switch {
		case side == join.Left:
			return s.check(names)
		case table.Key != nil: // whose rows are stored, and may lack a column that an edit has added
			return typed.Choice(typed.Fallback, matched.Member(names), j.part(side, s, names).Value())
		default:
			return matched.Member(names)
		}
	})
	switch {
	case table.Key != nil:
		for _, condition := range j.conditions {
			pairs.Conditions = append(pairs.Conditions, j.checker(j.joined).check(condition))
		}
		j.planUpserts(table, rows, pairs)
	case table.Remote:
		j.planRemote(table.RemoteKey, shape, fields, pairs)
	case table.Source != nil:
		if len(fields) == 0 || slices.ContainsFunc(fields, func(e syntax.Expr) bool { _, ok := fieldPath(e); return !ok }) {
			syntax.Refuse(j.On.Pos(), "the table %s is looked up by its key, so each equality must have one of its fields alone on one side", name)
		}
		j.joined.then(&logical.TableJoin{Pairs: pairs, Source: table.Source, Shape: shape})
	default:
		index := &join.Index{Name: name, Shape: shape, Pairing: j.pairing, Source: rows.number, Census: j.Census}
		if values == nil {
			j.Indexes = append(j.Indexes, index)
		} else {
			constants := j.evaluate(values)
			j.finishing = append(j.finishing, func() { index.Replace(constants) })
		}
		j.joined.then(&logical.TableJoin{Pairs: pairs, Index: index})
	}
}

// matchesOnce reports whether equalities with these of a table's fields leave at most one of its rows.
func (t Table) matchesOnce(fields []syntax.Expr) bool {
	if t.Filled != nil && t.Filled.Last > 0 {
		return t.Filled.Last == 1
	}
	if len(t.Key) != 1 {
		return false
	}
	key := FieldPath(t.Key[0])
	return key != nil && len(key.Steps) == 1 && slices.ContainsFunc(fields, func(e syntax.Expr) bool {
		path, isField := fieldPath(e)
		return isField && len(path.Steps) == 1 && slices.Equal(leadingNames(path), leadingNames(key))
	})
}

// tableInput adds the stream that fills a table, and returns the paths of the table's key.
func (j *joining) tableInput(key []string, rows *decoded) (_ *Input, paths []*syntax.Path) {
	input := &Input{Scan: logical.Scan{Name: j.Source.Name, IsTable: true, Shape: rows.shape, Source: rows.number, ReadMeta: rows.metaReader()}}
	j.Inputs = append(j.Inputs, input)
	for _, field := range key {
		path := FieldPath(field)
		if path == nil {
			syntax.Refuse(j.Source.Span, "the key %q of the table %s does not name a field", field, input.Name)
		}
		paths = append(paths, path)
	}
	return input, paths
}

func (j *joining) planUpserts(table Table, rows *decoded, pairs logical.Pairs) {
	input, paths := j.tableInput(table.Key, rows)
	op, right := &logical.UpsertJoin{Pairs: pairs, Key: table.Key}, j.sides[join.Right]
	for _, path := range paths {
		op.Primary = append(op.Primary, right.binder.Bind(path))
	}
	if f := table.Filled; f != nil {
		op.Last, input.isDeclared = f.Last, true
		j.spell("filled %d %q", f.Last, syntax.Format(f.Deletes))
	}
	if table.Filled != nil && table.Filled.Deletes != nil {
		right.sources[0].isStream = true // whose rows have metadata
		j.optionally(func() { op.Deletes = right.binder.Condition(table.Filled.Deletes) })
	}
	keys := j.joined.keys
	j.joined.feed = merge(op, j.feed, feed{node: &logical.Node{Op: &input.Scan}})
	j.joined.keys, j.joined.windows = keys, j.windows
}

func (j *joining) planStreams() {
	j.pair(j.from(j.Source))
	j.assignBareNames()
	if j.holdsAllRows() {
		j.planLive()
		return
	}
	left, right := j.sides[join.Left], j.sides[join.Right]
	spec := &join.Spec{Pairing: j.pairing, Name: "the join with " + j.Source.Alias, AsOf: j.AsOf, Batch: j.Batch}
	op := &logical.StreamJoin{Spec: spec}
	j.joined.feed = merge(op, left.feed, right.feed)
	j.joined.requireFinal("join")
	j.refusePerKey(j.Span)
	j.joined.remembers = true
	j.joined.matched = false
	op.OnArrival = !j.Batch && !j.joined.onEventTime() && !j.joined.grouped
	j.await(&j.joined.feed, j.Span, true)
	j.options.heed(optionTTL) // a row's key is in use for as long as the row can match
	conditions := conjuncts(j.On)
	if j.Batch {
		j.hashesNulls = true
		if j.Within != syntax.NoSpan || j.AsOf {
			syntax.RefuseWithHint(j.Span, "put a condition on the time in ON", "the rows of a batch have no time, so WITHIN and ASOF do not apply")
		}
	} else {
		conditions = j.bound(spec, conditions)
		j.hashesNulls = j.equatesWindows
		j.HasStreamJoin, j.joined.scattered = true, j.joined.scattered || j.KeepLeft || j.KeepRight
		if j.Within != syntax.NoSpan || !j.equatesWindows {
			j.setDefaults(time.Duration(max(spec.High, -spec.Low)))
		}
		if spec.Low != 0 || spec.High != 0 {
			j.joined.windows = noWindows
		}
		for _, s := range j.joined.sources[:len(left.sources)] {
			s.slack = value.AddClamped(s.slack, max(0, spec.High))
		}
		j.joined.find(j.Source.Alias).slack = max(0, -spec.Low)
	}
	j.bindConditions(conditions)
	op.Pairs = j.pairs(j.Source.Alias)
	j.checkJoined(func(side int, s *source, names []string) *typed.Expr { return j.part(side, s, names).Value() })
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
	if j.IsHidden {
		syntax.RefuseWithHint(j.Span, "equate window_start and window_end of two table functions, or end the query in EMIT CHANGES", "a subquery over a stream needs a bound in time")
	}
	hint := "add WITHIN, as in JOIN " + j.Source.Alias + " WITHIN 10 SECONDS ON …, or bound its TIMESTAMP field in ON, with BETWEEN and INTERVAL; EMIT CHANGES needs no bound"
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

// nullSafeKeyOf is keyOf for IS NOT DISTINCT FROM.
func (j *joining) nullSafeKeyOf(e syntax.Expr) (left, right syntax.Expr, isKey bool) {
	not, isUnary := e.(*syntax.Unary)
	if !isUnary || not.Op != "NOT" {
		return nil, nil, false
	}
	distinct, ok := not.X.(*syntax.Comparison)
	if !ok || distinct.Op != "IS DISTINCT FROM" {
		return nil, nil, false
	}
	return j.keyOf(&syntax.Comparison{Op: "=", X: distinct.X, Y: distinct.Y})
}

// isConstantEquality reports whether e is such as 1 = 1, or TRUE, which asks for every pair.
func (j *joining) isConstantEquality(e syntax.Expr) bool {
	if v, _ := syntax.Constant(e); v.Kind() == value.KindBool && e == j.On {
		return true
	}
	equality, ok := e.(*syntax.Comparison)
	return ok && equality.Op == "=" && j.readsSides(e) == [2]bool{}
}

// bindConditions makes keys of the equalities between the sides, and returns the right side of each.
func (j *joining) bindConditions(conditions []syntax.Expr) (rightKeys []syntax.Expr) {
	hasEquality := false
	for _, e := range conditions {
		left, right, isKey := j.keyOf(e)
		matchesNull := false
		if !isKey {
			left, right, matchesNull = j.nullSafeKeyOf(e)
		}
		hasEquality = hasEquality || isKey || matchesNull || j.isConstantEquality(e) || j.mayJoinSides(e)
		if matchesNull && j.hashesNulls {
			j.pairing.NullMatches = append(j.pairing.NullMatches, len(rightKeys))
		} else if !isKey {
			j.pairing.Conditions = append(j.pairing.Conditions, j.joined.binder.Condition(e))
			j.conditions = append(j.conditions, e)
			continue
		}
		for side, key := range []syntax.Expr{left, right} {
			j.pairing.Keys[side] = append(j.pairing.Keys[side], j.sides[side].binder.Bind(key))
			part := &typed.Part{Name: syntax.Format(key), Holds: j.checker(j.sides[side]).check(key), Form: sideNames[side]}
			if matchesNull {
				part.Holds = &typed.Expr{Op: "? OR NULL", Args: []*typed.Expr{part.Holds}}
			}
			j.pairing.KeyParts[side] = append(j.pairing.KeyParts[side], part)
		}
		rightKeys = append(rightKeys, right)
	}
	if hasEquality || j.WindowFirst || j.triesAllPairs && j.readsSides(j.On) == [2]bool{true, true} {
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

// checkSystemTime takes Flink's lookup join for a plain one, in which a row sees the table as it stands. No table keeps its past.
func (j *joining) checkSystemTime() {
	at := j.Source.SystemTime
	if at == nil {
		return
	}
	table, isTable := j.table(j.Source)
	if !isTable || table.Key != nil && (!isArrivalTime(at) || j.live != nil) {
		syntax.RefuseWithHint(at.Pos(), "write AS OF proctime() for a declared table as it stands, or ASOF JOIN … WITHIN for a stream's row as of a time",
			"the earlier versions of this source's rows are not kept")
	}
}
