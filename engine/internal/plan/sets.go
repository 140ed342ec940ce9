package plan

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// addSets follows the keys of a GROUP BY with grouping sets. Each row then comes once for each set,
// with NULL for the keys that the set lacks, and with the set's number as one more key.
func (g *groups) addSets() {
	if g.Sets == nil {
		return
	}
	g.inSet = make([][]bool, len(g.keys))
	for i := range g.keys {
		g.inSet[i] = make([]bool, len(g.Sets))
	}
	places := map[syntax.Expr]int{}
	for _, written := range g.GroupBy {
		places[written] = g.slots[syntax.Format(g.groupKey(written))] - window.FirstKeySlot
	}
	numbered := make([][]int, len(g.Sets))
	for set, keys := range g.Sets {
		for _, written := range keys {
			g.inSet[places[written]][set] = true
			numbered[set] = append(numbered[set], places[written]+1)
		}
	}
	for i, read := range g.spec.Keys {
		inSet := g.inSet[i]
		g.spec.Keys[i] = func(env *eval.Env) value.Value {
			if !inSet[env.GroupingSet] {
				return value.Null
			}
			return read(env)
		}
	}
	text := fmt.Sprint("grouping sets ", numbered)
	g.addKey(&syntax.Literal{Value: value.Text(text)})
	g.spec.Keys[len(g.keys)-1] = func(env *eval.Env) value.Value { return value.Int(int64(env.GroupingSet)) }
	g.spell("%s", text)
	g.Splits = true
	g.then(&logical.Repeat{Sets: len(g.Sets)})
}

func isGrouping(call *syntax.Call) bool {
	return isBuiltIn(call, "grouping") || isBuiltIn(call, "grouping_id")
}

// bindGrouping gives a bit for each argument, with the last as the lowest. It is 1 where the result's set lacks that key.
func (g *groups) bindGrouping(call *syntax.Call) eval.Func {
	const mostBits = 62
	scalar.CheckPlain(call, 1, mostBits)
	results := make([]int64, max(1, len(g.Sets)))
	for _, arg := range call.Args {
		place := slices.Index(g.spec.KeyNames, syntax.Format(g.groupKey(arg)))
		if place < 0 {
			syntax.Refuse(arg.Pos(), "%s takes keys of GROUP BY", call.Name)
		}
		for set := range results {
			results[set] <<= 1
			if g.Sets != nil && !g.inSet[place][set] {
				results[set]++
			}
		}
	}
	if g.Sets == nil {
		return func(*eval.Env) value.Value { return value.Int(0) }
	}
	slot := window.FirstKeySlot + len(g.keys) - 1
	return func(env *eval.Env) value.Value { return value.Int(results[env.Row[slot].Int()]) }
}
