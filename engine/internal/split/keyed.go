package split

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

func (p *planner) placeWindow(node *logical.Node, op *logical.Window, rows placement) placement {
	spec := op.Spec
	if spec.IsShared || spec.Anchor != 0 || spec.CatchesFailures || spec.IsAllOrNothing {
		p.refuse("the rows of one key can change its window's results for the others, so that needs them all in one order")
	}
	isByTime := spec.Kind <= syntax.Session
	if spec.HasTwoSteps() && !rows.isWithin(nil) {
		rows = p.inTwoSteps(node, op, rows)
	} else {
		rows = p.byKeys(node, rows, keysOf(op.Keys, spec.Keys, spec.KeyNames), !isByTime)
	}
	rows.order = EachAWindow
	if spec.Kind < syntax.Session && spec.PerKey == nil {
		rows.order = ByWindow
	}
	rows.isFixed = spec.Lateness > 0 || spec.Every > 0
	return rows
}

// inTwoSteps runs a window with no key wherever its rows are, and merges what those give in one place.
func (p *planner) inTwoSteps(node *logical.Node, op *logical.Window, rows placement) placement {
	rows = p.dealt(node, node.From[0], rows)
	x := p.deal(node, node, &rows, new(domain), nil)
	partial, window := *node, *op
	window.Spec = op.Spec.FirstStep()
	partial.Op = &window
	x.Partial, x.Order = &partial, ByWindow
	rows.followsState = true
	return rows
}

func (p *planner) placeMatch(node *logical.Node, op *logical.Match, rows placement) placement {
	var texts []string
	for _, part := range op.Spec.Keys {
		texts = append(texts, part.Name)
	}
	keys := keysOf(logical.HeldBy(op.Spec.Keys), op.Spec.PartitionBy, texts)
	if len(keys) == 0 && !rows.followsState {
		p.refuse("its pattern has no PARTITION BY, so it needs all the rows of the stream in one order")
	}
	rows = p.byKeys(node, rows, keys, true)
	rows.order = AsTheyCome
	return rows
}

// placeAnalytics splits by the keys that all the calls have. Where the rows are sorted for them, it does so first.
func (p *planner) placeAnalytics(node *logical.Node, op *logical.Analyze) placement {
	from, needsOrder := node.From[0], true
	sorting, isSorted := from.Op.(*logical.InOrder)
	if isSorted {
		from, needsOrder = from.From[0], sorting.Passes
	}
	rows, keys := p.place(from), commonKeys(op)
	if op.OfWindow != nil && !isSorted && rows.order == EachAWindow {
		return rows
	}
	if len(keys) == 0 && !rows.followsState {
		cause := "%s has no PARTITION BY, so it needs all the rows of the stream in one order"
		if len(op.Keys) > 1 {
			cause = "%s have no key of PARTITION BY in common, so they need all the rows of the stream in one order"
		}
		p.refuse(cause, logical.NamesOf(op.Calls))
	}
	rows = p.byKeysAt(node, from, rows, keys, needsOrder)
	if isSorted && op.OfWindow != nil {
		rows.order = ByWindow
	}
	return rows
}

func commonKeys(op *logical.Analyze) (common []key) {
	for i, expressions := range op.Keys {
		if len(op.Spec.KeyReads[i]) > 0 { // which only the operator itself can compute
			return nil
		}
		keys := keysOf(expressions, op.Spec.Partitionings[i], op.KeyTexts[i])
		if i == 0 {
			common = keys
		}
		common = slices.DeleteFunc(common, func(k key) bool {
			return !slices.ContainsFunc(keys, func(other key) bool { return same(k.expr, other.expr) })
		})
	}
	return common
}

// amongWindow places an operator that compares the results of each window, or all the rows of the stream.
func (p *planner) amongWindow(node *logical.Node, rows placement, scope logical.Scope, keys []key) placement {
	if scope == logical.OfWindow && rows.order == EachAWindow {
		return rows
	}
	return p.byKeys(node, rows, keys, true)
}

// distinctKeys returns the columns in which equal rows are sure to agree. The fields of * or of an element can take the place of others.
func distinctKeys(op *logical.Distinct) (keys []key) {
	spreadsElement := slices.ContainsFunc(op.Columns, func(c logical.Column) bool { return c.Role == flow.Element })
	for i, c := range op.Columns {
		if c.Role == flow.Named && !spreadsElement || c.Role == flow.Star && len(op.Columns) == 1 {
			keys = append(keys, key{c.Value, eval.Slot(i), c.Text})
		}
	}
	return keys
}

func (p *planner) placeRank(node *logical.Node, op *logical.Rank, rows placement) placement {
	rows = p.byKeys(node, rows, keysOf(op.Partition, op.Spec.Partition, op.PartitionTexts), true).live()
	stored := rows.storedAs(op.Spec.Parts)
	rows.names = stored.with(rows.names)
	return rows
}

// live returns the placement of a live table that is made of these rows.
func (p placement) live() placement {
	p.isFixed, p.order = true, AsTheyCome
	return p
}

// with adds other names.
func (n names) with(others names) names {
	for c, equals := range others {
		n[c] = slices.Concat(n[c], equals)
	}
	return n
}
