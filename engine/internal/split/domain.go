package split

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// domain is a part of the plan in which rows stay in their key group. Its exchanges deal them by the same columns.
// Dropping a column is always sound, since rows that agree in all of them agree in the rest. With none, all rows are in one place.
type domain struct {
	columns   []*column
	exchanges []*Exchange
}

// column is one value of a domain's key. Each exchange reads it in its own way.
type column struct {
	equate func(value.Value) value.Value
}

// key is an expression by which an operator keeps its rows apart.
type key struct {
	expr *typed.Expr
	read eval.Func
	text string
}

// keysOf pairs the forms of an operator's keys. It leaves out those that can differ from one reading to the next.
func keysOf(expressions []*typed.Expr, reads []eval.Func, texts []string) (keys []key) {
	for i, e := range expressions {
		if isSteady(e, map[*typed.Expr]bool{}) {
			keys = append(keys, key{e, reads[i], texts[i]})
		}
	}
	return keys
}

// isSteady reports whether an expression gives a row the same value each time. A call with no arguments, as of rand or now, may not.
func isSteady(e *typed.Expr, seen map[*typed.Expr]bool) bool {
	if seen[e] {
		return true
	}
	seen[e] = true
	if name, isCall := strings.CutSuffix(e.Op, "()"); isCall && len(e.Args) == 0 {
		return name == "pi" || strings.HasPrefix(name, "window_")
	}
	return !slices.ContainsFunc(e.Args, func(arg *typed.Expr) bool { return !isSteady(arg, seen) })
}

// same reports whether two expressions over the same rows are sure to have one value. It gives up on a large pair.
func same(a, b *typed.Expr) bool {
	steps := 1000
	var equal func(a, b *typed.Expr) bool
	equal = func(a, b *typed.Expr) bool {
		steps--
		if a == b || steps < 0 {
			return a == b
		}
		isAlike := a.Kind == b.Kind && a.Op == b.Op && a.Part == b.Part && a.Calendar == b.Calendar && slices.Equal(a.Path, b.Path)
		return isAlike && slices.EqualFunc(a.Args, b.Args, equal)
	}
	return equal(a, b)
}

// keep drops the other columns.
func (d *domain) keep(isKept func(*column) bool) {
	d.columns = slices.DeleteFunc(d.columns, func(c *column) bool { return !isKept(c) })
}

// absorb takes over the exchanges of another domain. partners has, for each column that d keeps, the other's that equals it.
func (d *domain) absorb(other *domain, partners map[*column]*column) {
	d.keep(func(c *column) bool { return partners[c] != nil })
	for _, x := range other.exchanges {
		for own, partner := range partners {
			x.reads[own] = x.reads[partner]
		}
		x.domain = d
	}
	d.exchanges = append(d.exchanges, other.exchanges...)
}

// settleKeys sets Keys, once no later operator can drop a column.
func (x *Exchange) settleKeys() {
	if x.domain == nil {
		return
	}
	for _, c := range x.domain.columns {
		k := x.reads[c]
		k.Equate = c.equate
		x.Keys = append(x.Keys, k)
	}
	x.domain, x.reads = nil, nil
}

// names has the expressions that equal each column of a domain.
type names map[*column][]*typed.Expr

// placement says where the rows of a node are.
type placement struct {
	// isDealt is set once they have passed an exchange, and followsState once they have passed an operator with state.
	isDealt, followsState bool
	// domain is nil if a row may be in any key group.
	domain *domain
	names  names
	// isFixed is set for rows that can be replaced later, and so cannot pass an exchange.
	isFixed bool
	// order is the one that keeps their windows, if they are results of any.
	order Order
}

// keyOf returns the index of the key that equals a column, or -1.
func (p *placement) keyOf(c *column, keys []key) int {
	return slices.IndexFunc(keys, func(k key) bool {
		return slices.ContainsFunc(p.names[c], func(name *typed.Expr) bool { return same(name, k.expr) })
	})
}

// isWithin reports whether rows that agree in the keys are already in one key group.
func (p *placement) isWithin(keys []key) bool {
	return p.domain != nil && !slices.ContainsFunc(p.domain.columns, func(c *column) bool { return p.keyOf(c, keys) < 0 })
}

// storedAs returns the names of the columns after an operator that stores the rows as these parts.
func (p *placement) storedAs(parts []*typed.Part) names {
	stored := names{}
	for c, equals := range p.names {
		for _, part := range parts {
			if slices.ContainsFunc(equals, func(name *typed.Expr) bool { return same(name, part.Holds) }) {
				stored[c] = append(stored[c], part.Value())
			}
		}
	}
	return stored
}
