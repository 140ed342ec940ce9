package plan

import (
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// holdsAllRows reports whether a join of streams is one with no bound on time.
func (j *joining) holdsAllRows() bool {
	isLive := j.sides[join.Left].live != nil || j.sides[join.Right].live != nil
	switch {
	case !j.EmitsChanges:
		return false
	case j.Within == syntax.NoSpan && !j.AsOf:
		spec := new(join.Spec)
		j.narrow(spec, conjuncts(j.On), false)
		return isLive || spec.Low == -flow.Never || spec.High == flow.Never
	case isLive:
		syntax.RefuseWithHint(j.Span, "remove WITHIN or ASOF", "the rows of a live table have no time, so a join with one has no bound on it")
	}
	return false
}

// planLive plans such a join, of sides that have been paired.
func (j *joining) planLive() {
	spec := &join.LiveSpec{Pairing: j.pairing}
	op := &logical.LiveJoin{Spec: spec}
	var equal [2]key
	for _, condition := range conjuncts(j.On) {
		if left, right, isKey := j.keyOf(condition); isKey {
			equal[join.Left], equal[join.Right] = append(equal[join.Left], j.sideTerm(left)), append(equal[join.Right], j.sideTerm(right))
		}
	}
	for side, r := range j.sides {
		spec.IsLive[side] = r.live != nil
		if !spec.IsLive[side] {
			j.followStream(&r.feed, &spec.Idleness[side], "join")
			spec.Idleness[side].OwnTime = false // each row is a key, which no later row asks for
		}
	}
	left, right := j.sides[join.Left].feed, j.sides[join.Right].feed
	j.joined.feed = merge(op, left, right)
	j.HasStreamJoin = true
	j.hashesNulls, j.triesAllPairs = true, true
	j.bindConditions(conjuncts(j.On))
	op.Pairs = j.pairs(j.Source.Alias)
	j.checkJoined(func(side int, s *source, names []string) *typed.Expr { return j.part(side, s, names).Value() })
	j.joined.becomeLive(j.Span, func() []key {
		return joinedKeys([2][]key{keysOf(left.keys), keysOf(right.keys)}, equal, j.pairing.Keep)
	})
	j.joined.unbounded = &j.Span
	if spec.Appends() {
		j.joined.live = nil
	} else {
		refuseUnsteady(j.On.Pos(), op.On)
	}
	j.limitRankings(j.On, func(e syntax.Expr) func(int64) {
		if reads := j.readsSides(e); reads == onlyLeft && j.KeepLeft || reads == onlyRight && j.KeepRight {
			return nil // a row that fails ON still comes out
		}
		return j.joined.rankingOf(e)
	})
}

func (j *joining) sideTerm(e syntax.Expr) term {
	if path, ok := fieldPath(e); ok && len(leadingNames(path)) == len(path.Steps) {
		return j.joined.fieldTerm(path)
	}
	return term{text: syntax.Format(e)}
}

// planLiveTable joins a live table with one that a stream fills, whose changes must then reach the results too.
func (j *joining) planLiveTable(table Table) {
	rows := j.newDecoded(j.Source.Name)
	input, paths := j.tableInput(table.Key, rows)
	stream := j.newRelation(feed{node: &logical.Node{Op: &input.Scan}}, rows.source(j.Source.Alias, &typed.Expr{Kind: typed.Table, Op: input.Name}))
	latest, _ := j.latestByKey(stream, paths, j.Source.Span)
	j.pair(latest)
	j.assignBareNames()
	j.spell("live table %q %q", input.Name, table.Key)
	j.planLive()
}
