// Package diff compares two plans, and says which state of the former an edit keeps.
//
// A stage is a node with state. It goes on if the new plan has a stage whose state means the
// same, and then each of its parts does if the new stage has one that holds the same.
package diff

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Diff is what an edit does to the state.
type Diff struct {
	// Former gives, for each stage of the new plan that goes on, the one whose state it takes.
	Former  map[*logical.Node]*logical.Node
	Sources typed.Sources
	// Flushed has the stages of the former plan that must give their results first, each with the reason. One may go on afterwards.
	Flushed map[*logical.Node]string

	*identities
	former, next *logical.Node
	successor    map[*logical.Node]*logical.Node
}

// Compare finds the difference from one plan to another. incomplete has the parts
// of the former that some of its rows lack, because an earlier edit added them.
func Compare(former, next *logical.Node, incomplete map[*typed.Part]bool) *Diff {
	d := &Diff{
		Former: map[*logical.Node]*logical.Node{}, Sources: typed.Sources{}, Flushed: map[*logical.Node]string{},
		identities: newIdentities(readsOneStream(former) && readsOneStream(next)),
		former:     former, next: next, successor: map[*logical.Node]*logical.Node{},
	}
	d.pairStages()
	d.pairClocks()
	for stage, before := range d.Former {
		d.pairParts(before, stage)
	}
	d.chooseFlushes(incomplete)
	return d
}

func readsOneStream(root *logical.Node) bool {
	names := map[string]bool{}
	for node := range root.All() {
		if scan := node.Scan(); scan != nil && !scan.IsTable {
			names[scan.Name] = true
		}
	}
	return len(names) == 1
}

func isClock(node *logical.Node) bool {
	_, redates := node.Op.(*logical.Redate)
	return redates || node.Scan() != nil
}

func (d *Diff) stagesOf(root *logical.Node) []*logical.Node {
	return slices.DeleteFunc(slices.Collect(root.All()), func(node *logical.Node) bool { return d.state(node) == 0 || isClock(node) })
}

// pairStages prefers, among stages whose state means the same, those that have changed least. The branches of a union may differ only in WHERE.
func (d *Diff) pairStages() {
	before, after := d.stagesOf(d.former), d.stagesOf(d.next)
	parts := func(node *logical.Node) identity { return d.of(d.parts(PartsOf(node))) }
	for _, likeness := range []func(*logical.Node) identity{
		func(node *logical.Node) identity { return d.of(d.filtering(node), parts(node)) },
		d.filtering,
		parts,
		func(*logical.Node) identity { return 0 },
	} {
		free := map[[2]identity][]*logical.Node{}
		for _, stage := range before {
			if key := [2]identity{d.state(stage), likeness(stage)}; d.successor[stage] == nil {
				free[key] = append(free[key], stage)
			}
		}
		for _, stage := range after {
			key := [2]identity{d.state(stage), likeness(stage)}
			at := slices.IndexFunc(free[key], func(former *logical.Node) bool { return d.canFollow(former, stage) })
			if d.Former[stage] == nil && at >= 0 {
				d.Former[stage], d.successor[free[key][at]] = free[key][at], stage
				free[key] = slices.Delete(free[key], at, at+1)
			}
		}
	}
}

// canFollow reports whether there is anything for a stage to take from one of the same identity.
func (d *Diff) canFollow(former, next *logical.Node) bool {
	switch op := next.Op.(type) {
	case *logical.Analyze:
		kept := d.setOf(PartsOf(former))
		return slices.ContainsFunc(d.parts(op.Calls), func(call identity) bool { return kept[call] })
	case *logical.Distinct:
		kept := d.setOf(PartsOf(former))
		return !slices.ContainsFunc(d.parts(op.Parts), func(column identity) bool { return !kept[column] })
	default:
		return true
	}
}

func (d *Diff) setOf(parts []*typed.Part) map[identity]bool {
	set := map[identity]bool{}
	for _, id := range d.parts(parts) {
		set[id] = true
	}
	return set
}

// pairClocks lets time go on where it was. If no stage goes on, time starts afresh too.
func (d *Diff) pairClocks() {
	if len(d.Former) == 0 {
		return
	}
	clocks := map[identity][]*logical.Node{}
	for node := range d.former.All() {
		if isClock(node) {
			clocks[d.state(node)] = append(clocks[d.state(node)], node)
		}
	}
	for node := range d.next.All() {
		if alike := clocks[d.state(node)]; isClock(node) && len(alike) > 0 {
			d.Former[node] = alike[0]
			clocks[d.state(node)] = alike[min(1, len(alike)-1):] // the last also serves any further readings of its stream
		}
	}
}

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
	default:
		return nil
	}
}

func (d *Diff) pairParts(former, next *logical.Node) {
	switch op := former.Op.(type) {
	case *logical.Window, *logical.Analyze:
		d.pairCalls(PartsOf(former), PartsOf(next))
	case *logical.Distinct:
		d.pairColumns(PartsOf(former), PartsOf(next))
	case *logical.Match:
		d.pairColumns(slices.Concat(PartsOf(former), op.Spec.Keys), PartsOf(next))
	case *logical.StreamJoin:
		d.pairColumns(slices.Concat(PartsOf(former), op.Pairing.KeyParts[join.Left], op.Pairing.KeyParts[join.Right]), PartsOf(next))
	case *logical.UpsertJoin:
		d.pairColumns(slices.Concat(PartsOf(former), op.Pairing.KeyParts[join.Right]), PartsOf(next))
	}
}

// pairCalls gives the state of each call to one other. Of calls that differ only in their thresholds, one that is written as before keeps its own.
func (d *Diff) pairCalls(former, next []*typed.Part) {
	type key struct {
		identity
		name string
	}
	taken := map[*typed.Part]bool{}
	for _, nameOf := range []func(*typed.Part) string{func(p *typed.Part) string { return p.Name }, func(*typed.Part) string { return "" }} {
		free := map[key][]*typed.Part{}
		for _, part := range former {
			if k := (key{d.part(part.Holds, part.Form), nameOf(part)}); !taken[part] {
				free[k] = append(free[k], part)
			}
		}
		for _, part := range next {
			if k := (key{d.part(part.Holds, part.Form), nameOf(part)}); d.Sources[part].Part == nil && len(free[k]) > 0 {
				d.Sources[part], taken[free[k][0]] = typed.Source{Part: free[k][0]}, true
				free[k] = free[k][1:]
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
