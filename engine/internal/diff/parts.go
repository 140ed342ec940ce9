package diff

import (
	"cmp"
	"slices"

	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// PartsOf returns the parts of a stage's state.
func PartsOf(node *logical.Node) []*typed.Part {
	switch op := node.Op.(type) {
	case *logical.Window:
		return op.Spec.Parts
	case *logical.Analyze:
		return op.Calls
	case *logical.Distinct:
		return op.Parts
	case *logical.Match:
		return op.Spec.Parts
	case *logical.StreamJoin:
		return slices.Concat(op.Pairing.Parts(join.Left), op.Pairing.Parts(join.Right))
	case *logical.UpsertJoin:
		return op.Pairing.Parts(join.Right)
	case *logical.Group:
		return op.Spec.Parts
	case *logical.Rank:
		return op.Spec.Parts
	case *logical.LiveJoin:
		var parts []*typed.Part
		for side, isLive := range op.Spec.IsLive {
			if !isLive {
				parts = append(parts, op.Pairing.Parts(side)...)
			}
		}
		return parts
	default:
		return nil
	}
}

func (d *Diff) pairParts(former, next *logical.Node) {
	switch op := former.Op.(type) {
	case *logical.Window, *logical.Group:
		d.pairCalls(PartsOf(former), PartsOf(next), false)
	case *logical.Analyze:
		d.pairCalls(PartsOf(former), PartsOf(next), true)
	case *logical.LiveJoin:
		d.pairColumns(slices.Concat(PartsOf(former), op.Pairing.KeyParts[join.Left], op.Pairing.KeyParts[join.Right]), PartsOf(next))
	case *logical.Distinct, *logical.Rank:
		d.pairColumns(PartsOf(former), PartsOf(next))
	case *logical.Match:
		d.pairColumns(slices.Concat(PartsOf(former), op.Spec.Keys), PartsOf(next))
	case *logical.StreamJoin:
		d.pairColumns(slices.Concat(PartsOf(former), op.Pairing.KeyParts[join.Left], op.Pairing.KeyParts[join.Right]), PartsOf(next))
	case *logical.UpsertJoin:
		d.pairColumns(slices.Concat(PartsOf(former), op.Pairing.KeyParts[join.Right]), PartsOf(next))
	}
}

// columnsOf returns the name of the first column that reads each part, itself or through another part.
func columnsOf(plans ...*logical.Node) map[*typed.Part]string {
	names, seen := map[*typed.Part]string{}, map[*typed.Expr]bool{}
	for _, plan := range plans {
		for node := range plan.All() {
			project, ok := node.Op.(*logical.Project)
			if !ok {
				continue
			}
			// A column that is just the part names it, wherever it stands.
			for _, column := range project.Columns {
				if part := column.Value.Part; part != nil && names[part] == "" {
					names[part] = column.Name
				}
			}
			for _, column := range project.Columns {
				var name func(*typed.Part)
				name = func(part *typed.Part) {
					names[part] = cmp.Or(names[part], column.Name)
					typed.Parts(seen, name, part.Holds)
				}
				typed.Parts(seen, name, column.Value)
			}
		}
	}
	return names
}

// pairCalls gives the state of each call to one other. Calls that differ only in their thresholds are
// told apart by their columns, or else by their text. Their places count only if none has come or gone.
func (d *Diff) pairCalls(former, next []*typed.Part, haveThresholds bool) {
	taken := map[*typed.Part]bool{}
	for _, like := range []struct {
		of      func(*typed.Part) string
		byPlace bool
	}{
		{func(p *typed.Part) string { return d.columns[p] + "\x00" + p.Name }, false},
		{func(p *typed.Part) string { return cmp.Or(d.columns[p], p.Name) }, true},
		{func(p *typed.Part) string { return p.Name }, false},
		{func(*typed.Part) string { return "" }, true},
	} {
		group := func(parts []*typed.Part) map[identity][]*typed.Part {
			groups := map[identity][]*typed.Part{}
			for _, part := range parts {
				if !taken[part] {
					key := d.of(d.part(part.Holds, part.Form), like.of(part))
					groups[key] = append(groups[key], part)
				}
			}
			return groups
		}
		formers := group(former)
		for key, parts := range group(next) {
			free := formers[key]
			if like.byPlace && haveThresholds && len(free) != len(parts) {
				continue
			}
			for i := range min(len(free), len(parts)) {
				d.Sources[parts[i]] = typed.Source{Part: free[i]}
				taken[parts[i]], taken[free[i]] = true, true
			}
		}
	}
}

// restartOrderedCalls lets go of the calls that go by time and read a flushed window.
// Its partial results are dated at the ends of their windows, so the results still to come would be late.
func (d *Diff) restartOrderedCalls() {
	for stage, former := range d.Former {
		op, ok := stage.Op.(*logical.Analyze)
		if !ok || !d.followsFlushedWindow(former) {
			continue
		}
		for _, call := range op.Spec.Calls {
			if call.IsOrdered() {
				delete(d.Sources, call.Part)
			}
		}
	}
}

// pairColumns finds each column among the former ones, or inside one of them, as a field is inside a whole row.
func (d *Diff) pairColumns(former, next []*typed.Part) {
	stored := map[identity]*typed.Part{}
	for _, part := range slices.Backward(former) {
		stored[d.part(part.Holds, part.Form)] = part
	}
	for _, part := range next {
		base, path := part.Holds, []string(nil)
		if base.Kind == typed.Member {
			base, path = base.Args[0], base.Path
		}
		for length := len(path); length >= 0 && (length == len(path) || !isMeta(path[0])); length-- {
			if source := stored[d.part(base.Member(path[:length]), part.Form)]; source != nil {
				d.Sources[part] = typed.Source{Part: source, Path: path[length:]}
				break
			}
		}
	}
}
