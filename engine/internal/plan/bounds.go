package plan

import (
	"time"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// bound sets how far apart in time a join's rows may be, from WITHIN and from
// comparisons of the two sides' times, and returns the other conditions.
func (j *joining) bound(spec *join.Spec, conditions []syntax.Expr) []syntax.Expr {
	others, undated := j.narrow(spec, conditions, true)
	if j.AsOf {
		spec.High = min(spec.High, 0)
	}
	switch unbounded := spec.Low == -flow.Never || spec.High == flow.Never; {
	case j.AsOf && j.KeepRight:
		syntax.RefuseWithHint(j.Span, "use ASOF JOIN or ASOF LEFT JOIN", "ASOF pairs the rows of the left side only")
	case unbounded && undated != nil:
		syntax.RefuseWithHint(undated.Pos(), "add WITH (TIMESTAMP='…') for that field, or use WITHIN", "this bounds the join only if it compares the fields that TIMESTAMP names")
	case unbounded:
		j.refuseUnbounded()
	case spec.Low > spec.High:
		syntax.Refuse(j.On.Pos(), "no two rows can be within these bounds")
	}
	return others
}

// narrow sets the bounds. undated is a condition that would be one if it compared the rows' times. With binds, it also adds the exact tests.
func (j *joining) narrow(spec *join.Spec, conditions []syntax.Expr, binds bool) (others []syntax.Expr, undated syntax.Expr) {
	spec.Low, spec.High = -flow.Never, flow.Never
	if j.Within != syntax.NoSpan {
		spec.Low, spec.High = -int64(j.Within), int64(j.Within)
	}
	for _, e := range conditions {
		limits, isBound := j.limits(e)
		if !isBound {
			others = append(others, e)
			if len(limits) > 0 && isSpanned(e) {
				undated = e
			}
			continue
		}
		for _, l := range limits {
			j.apply(spec, l, binds)
		}
	}
	if spec.Low == -flow.Never || spec.High == flow.Never {
		for _, e := range others {
			j.equateWindows(spec, e)
			j.equateTimes(spec, e)
		}
	}
	return others, undated
}

// equateWindows narrows the bounds by a condition such as a.window_end = b.window_end.
func (j *joining) equateWindows(spec *join.Spec, e syntax.Expr) {
	x, y, isKey := j.keyOf(e)
	if !isKey {
		return
	}
	left, isLeftEdge := j.joined.edge(x)
	right, isRightEdge := j.joined.edge(y)
	if !isLeftEdge || !isRightEdge || left.slack == flow.Never || right.slack == flow.Never {
		return
	}
	low, high := -left.slack-1, right.slack+1 // a result's time is the last instant of its window
	if left.isEnd && left == right && j.sides[join.Left].windows != noWindows && j.sides[join.Right].windows != noWindows {
		low, high = 0, 0
	}
	spec.Low, spec.High, j.equatesWindows = max(spec.Low, low), min(spec.High, high), true
}

// equateTimes narrows the bounds by a condition such as a.ts = b.ts. A live table does without, so that no row is late for it.
func (j *joining) equateTimes(spec *join.Spec, e syntax.Expr) {
	x, y, isKey := j.keyOf(e)
	if !isKey || j.EmitsChanges {
		return
	}
	left, isLeft := j.moment(x)
	right, isRight := j.moment(y)
	if isLeft && isRight && left.dates && right.dates {
		apart := left.offset - right.offset
		j.apply(spec, limit{left: left, right: right, low: apart, high: apart}, false)
	}
}

func isSpanned(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(e syntax.Expr) {
		_, isInterval := e.(*syntax.Interval)
		found = found || isInterval
	})
	return found
}

// moment is a field plus a constant length of time.
type moment struct {
	path   *syntax.Path
	offset int64
	unit   time.Duration
	dates  bool // the field is its source's TIMESTAMP
}

// limit says that the right field, less the left one, is from low to high.
type limit struct {
	left, right moment
	low, high   int64
}

func (j *joining) moment(e syntax.Expr) (m moment, ok bool) {
	terms, ops := []syntax.Expr{e}, []string(nil)
	if chain, isChain := e.(*syntax.Chain); isChain && (chain.Ops[0] == "+" || chain.Ops[0] == "-") {
		terms, ops = chain.Terms, chain.Ops
	}
	for i, term := range terms {
		sign := int64(1)
		if i > 0 && ops[i-1] == "-" {
			sign = -1
		}
		if interval, isInterval := term.(*syntax.Interval); isInterval {
			m.offset += sign * int64(interval.Length)
		} else if path, isPath := fieldPath(term); isPath && m.path == nil && sign > 0 && j.joined.find(path.Source) != nil {
			m.path = path
			m.unit, m.dates = j.joined.find(path.Source).timeUnit(path.Steps)
		} else {
			return m, false
		}
		if max(m.offset, -m.offset) > flow.Never/4 {
			return m, false
		}
	}
	return m, m.path != nil
}

// limits reads a condition that compares a field of each side. isBound is set when those are the fields that date the rows.
func (j *joining) limits(e syntax.Expr) (limits []limit, isBound bool) {
	var comparisons []*syntax.Comparison
	switch e := e.(type) {
	case *syntax.Between:
		comparisons = []*syntax.Comparison{{Op: ">=", X: e.X, Y: e.Low}, {Op: "<=", X: e.X, Y: e.High}}
	case *syntax.Comparison:
		comparisons = []*syntax.Comparison{e}
	}
	isBound = len(comparisons) > 0
	for _, c := range comparisons {
		l, ok := j.limit(c)
		if !ok {
			return nil, false
		}
		limits, isBound = append(limits, l), isBound && l.left.dates && l.right.dates
	}
	return limits, isBound
}

func (j *joining) limit(c *syntax.Comparison) (l limit, ok bool) {
	x, isX := j.moment(c.X)
	y, isY := j.moment(c.Y)
	if !isX || !isY || c.Op[0] != '<' && c.Op[0] != '>' || (x.path.Source == j.Source.Alias) == (y.path.Source == j.Source.Alias) {
		return l, false
	}
	isUpper := c.Op[0] == '<'
	if x.path.Source != j.Source.Alias {
		x, y, isUpper = y, x, !isUpper
	}
	l = limit{left: y, right: x, low: -flow.Never, high: flow.Never}
	strict := int64(2 - len(c.Op))
	if isUpper {
		l.high = y.offset - x.offset - strict
	} else {
		l.low = y.offset - x.offset + strict
	}
	return l, true
}

// apply narrows the join's bounds. After an earlier join, a row's time may be later than the
// field's, or the field NULL, so the bounds leave room, and a condition does the exact test.
func (j *joining) apply(spec *join.Spec, l limit, binds bool) {
	slack := j.joined.find(l.left.path.Source).slack
	spec.Low, spec.High = max(spec.Low, value.AddClamped(l.low, -slack)), min(spec.High, l.high)
	if !binds || j.sides[join.Left].node.Scan() != nil && j.sides[join.Right].node.Scan() != nil {
		return
	}
	left, right := j.joined.binder.Bind(l.left.path), j.joined.binder.Bind(l.right.path)
	j.pairing.Conditions = append(j.pairing.Conditions, func(env *eval.Env) bool {
		from, errLeft := env.Instant(left(env), l.left.unit)
		to, errRight := env.Instant(right(env), l.right.unit)
		return errLeft == nil && errRight == nil && to-from >= l.low && to-from <= l.high
	})
}
