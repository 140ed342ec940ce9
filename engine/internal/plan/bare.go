package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// In a join, a bare name is the field of the first source that has it. Its canonical text is
// still that of the first source's field, which is what it meant to the snapshots of format 1.

// findPinned lists the bare names that are read from the first source alone. It runs before the paths are qualified.
//
// Those are the first source's keys in the first ON, which every joined row has. They are also
// the names that state is kept for in both spellings, v and a.v, since one text has one state.
func (b *block) findPinned(match *syntax.Match) {
	b.pinned = map[string]bool{}
	if len(b.Joins) == 0 {
		return
	}
	pin := func(e syntax.Expr) {
		path, ok := fieldPath(e)
		for i := 0; ok && i < min(2, len(path.Steps)-1); i++ { // a symbol may come first
			if name, isKey := path.Steps[i+1].Key(); isKey && path.Steps[i].Name == b.From.Alias {
				b.pinned[name] = true
			}
		}
	}
	b.walkKept(pin, b.windowed)
	match.Walk(pin)
	if first := b.Joins[0]; first.On != nil && !slices.ContainsFunc(b.Joins, func(j syntax.Join) bool { return j.KeepRight }) {
		for _, condition := range conjuncts(first.On) {
			if name, isKey := b.leftKey(condition, first.Source.Alias); isKey {
				b.pinned[name] = true
			}
		}
	}
}

// walkKept visits the expressions that share their state with any other of the same canonical text.
func (b *block) walkKept(visit func(syntax.Expr), withItems bool) {
	b.Walk(func(e syntax.Expr) {
		if call, ok := e.(*syntax.Call); ok && (isAggregate(call) || isAnalytic(call)) {
			syntax.Walk(call, visit)
		}
	})
	isAlias := map[string]bool{}
	for _, it := range b.Items {
		isAlias[it.Alias] = it.Alias != ""
	}
	for _, key := range b.GroupBy {
		if path, _ := fieldPath(key); !isName(key) || path.Qualified || !isAlias[path.Steps[0].Name] {
			syntax.Walk(key, visit)
		}
	}
	for _, it := range b.Items {
		if withItems {
			syntax.Walk(it.Expr, visit)
		}
	}
}

// leftKey returns k if a condition is k = right.x, or first.k = right.x, in either order.
func (b *block) leftKey(condition syntax.Expr, right string) (name string, isKey bool) {
	equality, ok := condition.(*syntax.Comparison)
	if !ok || equality.Op != "=" {
		return "", false
	}
	var sides [2][]string
	for i, side := range equality.Operands() {
		if path, isPath := fieldPath(side); isPath && !path.Resolved {
			sides[i] = leadingNames(path)
		}
	}
	for i, names := range sides {
		other := sides[1-i]
		if len(names) > 1 && names[0] == b.From.Alias {
			names = names[1:]
		}
		if len(names) == 1 && len(other) > 1 && other[0] == right {
			return names[0], true
		}
	}
	return "", false
}

// assignBareNames gives the right side the bare names in ON that can only be its own: those that no source on
// the left can have and, where ON would otherwise have no key, those that it equates with the left's, as in s.device = id.
func (j *joining) assignBareNames() {
	left, right := j.sides[0], j.sides[1].sources[0]
	assign := func(path *syntax.Path) { path.Source, path.AnySource = right.alias, false }
	for _, path := range barePaths(j.On, j.From.Alias) {
		names := leadingNames(path)
		mayHave := func(s *source) bool { return s.has(names) != never }
		if !slices.ContainsFunc(left.sources, mayHave) && mayHave(right) {
			assign(path)
		}
	}
	conditions := conjuncts(j.On)
	if slices.ContainsFunc(conditions, func(e syntax.Expr) bool { _, _, isKey := j.keyOf(e); return isKey || j.isConstantEquality(e) }) {
		return
	}
	for _, e := range conditions {
		equality, ok := e.(*syntax.Comparison)
		if !ok || equality.Op != "=" || j.readsSides(e) != onlyLeft {
			continue
		}
		for i, side := range equality.Operands() {
			other := equality.Operands()[1-i]
			if paths := j.undecided(side); len(paths) == countPaths(side) && len(j.undecided(other)) == 0 && countPaths(other) > 0 {
				for _, path := range paths {
					assign(path)
				}
				break
			}
		}
	}
}

// undecided returns the bare names in e that the right side may have, and the left may lack.
func (j *joining) undecided(e syntax.Expr) []*syntax.Path {
	return slices.DeleteFunc(barePaths(e, j.From.Alias), func(path *syntax.Path) bool {
		names := leadingNames(path)
		return j.sides[1].sources[0].has(names) == never || slices.ContainsFunc(j.sides[0].sources, func(s *source) bool { return s.has(names) == always })
	})
}

// mayJoinSides reports whether e is an equality such as device = id, where only the rows can tell which side has which name.
func (j *joining) mayJoinSides(e syntax.Expr) bool {
	equality, ok := e.(*syntax.Comparison)
	if !ok || equality.Op != "=" || syntax.Format(equality.X) == syntax.Format(equality.Y) {
		return false
	}
	searches := func(path *syntax.Path) bool { return path.AnySource }
	return slices.ContainsFunc(j.undecided(equality.X), searches) && slices.ContainsFunc(j.undecided(equality.Y), searches)
}

func barePaths(e syntax.Expr, first string) (paths []*syntax.Path) {
	syntax.Walk(e, func(e syntax.Expr) {
		if path, ok := fieldPath(e); ok && !path.Qualified && path.Source == first && !readsMeta(path) {
			paths = append(paths, path)
		}
	})
	return paths
}

func countPaths(e syntax.Expr) (n int) {
	syntax.Walk(e, func(e syntax.Expr) {
		if _, ok := fieldPath(e); ok {
			n++
		}
	})
	return n
}
