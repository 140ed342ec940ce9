// Package diff compares two plans, and says which state of the former an edit keeps.
//
// A stage is a node with state. It goes on if the new plan has a stage whose state means the
// same, and then each of its parts does if the new stage has one that holds the same.
package diff

import (
	"slices"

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
	// columns has the first column that reads each part, of either plan.
	columns map[*typed.Part]string
}

// Compare finds the difference from one plan to another. incomplete has the parts
// of the former that some of its rows lack, because an earlier edit added them.
func Compare(former, next *logical.Node, incomplete map[*typed.Part]bool) *Diff {
	d := &Diff{
		Former: map[*logical.Node]*logical.Node{}, Sources: typed.Sources{}, Flushed: map[*logical.Node]string{},
		identities: newIdentities(readsOneStream(former) && readsOneStream(next)),
		former:     former, next: next, successor: map[*logical.Node]*logical.Node{}, columns: columnsOf(former, next),
	}
	d.pairStages()
	d.pairClocks()
	for stage, before := range d.Former {
		d.pairParts(before, stage)
	}
	d.chooseFlushes(incomplete)
	d.restartOrderedCalls()
	return d
}

func readsOneStream(root *logical.Node) bool {
	names := map[string]bool{}
	for node := range root.All() {
		if scan := node.Scan(); scan != nil && !scan.IsTable && scan.Rows == nil {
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

// pairClocks lets time go on where it was, so that no window which has fired opens again.
func (d *Diff) pairClocks() {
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
