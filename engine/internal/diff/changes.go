package diff

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Fate is what an edit does to a piece of state.
type Fate string

// The fates, which package engine documents.
const (
	Kept    Fate = "keeps"
	Fresh   Fate = "starts afresh"
	Flushed Fate = "flushes"
	Dropped Fate = "drops"
)

// Change describes the fate of a stage, or of some of its parts, for people.
type Change struct {
	Fate Fate
	// State names it, and Note says why, or what follows.
	State, Note string
}

// Changes lists what is flushed, then the fate of each stage of the new plan, then what is dropped.
func (d *Diff) Changes() (changes []Change) {
	for stage := range d.former.All() {
		if why := d.Flushed[stage]; why != "" {
			changes = append(changes, Change{Flushed, describe(stage, PartsOf(stage)), "as partial: " + why})
		}
	}
	for _, stage := range d.stagesOf(d.next) {
		changes = append(changes, d.changesOf(stage)...)
	}
	for _, stage := range d.stagesOf(d.former) {
		unused := d.unusedParts(stage)
		switch {
		case d.Flushed[stage] != "":
		case d.successor[stage] == nil:
			changes = append(changes, Change{Fate: Dropped, State: describe(stage, unused)})
		case len(unused) > 0:
			changes = append(changes, Change{Fate: Dropped, State: logical.NamesOf(unused)})
		}
	}
	return changes
}

// unusedParts returns those of a former stage that its successor has nothing of.
func (d *Diff) unusedParts(former *logical.Node) []*typed.Part {
	used := map[identity]bool{}
	if successor := d.successor[former]; successor != nil {
		for _, part := range PartsOf(successor) {
			if source := d.Sources[part].Part; source != nil {
				used[d.part(source.Holds, source.Form)] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(PartsOf(former)), func(part *typed.Part) bool { return used[d.part(part.Holds, part.Form)] })
}

func (d *Diff) changesOf(stage *logical.Node) (changes []Change) {
	former := d.Former[stage]
	if former == nil || d.Flushed[former] != "" {
		return []Change{{Fate: Fresh, State: describe(stage, PartsOf(stage))}}
	}
	var kept, added []*typed.Part
	for _, part := range PartsOf(stage) {
		if d.Sources[part].Part != nil {
			kept = append(kept, part)
		} else {
			added = append(added, part)
		}
	}
	if name := describe(stage, kept); name != "" { // analytic calls have none but their own
		changes = []Change{{Fate: Kept, State: name}}
	}
	if len(added) > 0 {
		changes = append(changes, Change{Fresh, logical.NamesOf(added), whatIsLacking(stage)})
	}
	return changes
}

func whatIsLacking(stage *logical.Node) string {
	switch stage.Op.(type) {
	case *logical.Window:
		return "NULL in the groups that are already open"
	case *logical.Group:
		return "NULL in the groups that it has, but last_value only until their next row"
	case *logical.Rank, *logical.LiveJoin:
		return "NULL in the rows that it holds"
	case *logical.Analyze:
		return "from the next row"
	case *logical.UpsertJoin:
		return "unknown in each row of the table until that is sent again"
	default:
		return "NULL in the rows that already wait"
	}
}

// describe names a stage, with some of its parts.
func describe(stage *logical.Node, parts []*typed.Part) string {
	var name string
	switch op := stage.Op.(type) {
	case *logical.Analyze:
		return logical.NamesOf(parts)
	case *logical.Window:
		name = syntax.FormatWindow(op.Spec.Window)
		if len(op.Spec.KeyNames) > 0 {
			name += " by " + strings.Join(op.Spec.KeyNames, ", ")
		}
	case *logical.Match:
		name = "the pattern " + op.Pattern
	case *logical.StreamJoin:
		name = op.Spec.Name
	case *logical.UpsertJoin:
		name = "the table " + op.Partner
	case *logical.Distinct:
		name = "the rows that DISTINCT has seen"
	case *logical.Limit:
		name = "the count of LIMIT"
	case *logical.InOrder:
		name = "the rows that wait for the watermark"
	case *logical.Group:
		name = "the groups"
		if len(op.Spec.KeyNames) > 0 {
			name += " by " + strings.Join(op.Spec.KeyNames, ", ")
		}
	case *logical.Rank:
		_, name = op.Describe()
	case *logical.LiveJoin:
		name = "the join with " + op.Partner
	case *logical.Changes:
		name = "the live table"
	}
	if len(parts) > 0 {
		name += ", with " + logical.NamesOf(parts)
	}
	return name
}
