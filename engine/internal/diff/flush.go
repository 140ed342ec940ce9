package diff

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// isMeta reports whether a name is that of a value of the metadata, which a whole row does not hold.
func isMeta(name string) bool {
	_, isMeta := syntax.MetaKey(name)
	return isMeta
}

// chooseFlushes finds the stages whose rows cannot wait for the new query.
func (d *Diff) chooseFlushes(incomplete map[*typed.Part]bool) {
	needed := d.next.NeededParts()
	lacks := func(part *typed.Part) bool {
		source := d.Sources[part].Part
		return needed[part] && (source == nil || incomplete[source])
	}
	d.restartLiveStages(lacks)
	for stage := range d.former.All() {
		successor := d.successor[stage]
		switch {
		case !stage.HoldsRows() || d.Flushed[stage] != "":
		case d.FollowsFlush(stage):
			d.Flushed[stage] = "it reads a stage that is flushed"
		case successor == nil:
			d.Flushed[stage] = whyGone(stage)
		default:
			if lacking := slices.DeleteFunc(slices.Clone(PartsOf(successor)), func(part *typed.Part) bool { return !lacks(part) }); len(lacking) > 0 {
				d.Flushed[stage] = "the new query cannot choose its results without " + logical.NamesOf(lacking)
			}
		}
	}
}

// FollowsFlush reports whether a node of the former plan gets the results of a flush.
func (d *Diff) FollowsFlush(stage *logical.Node) bool {
	for node := range stage.All() {
		if d.Flushed[node] != "" {
			return true
		}
	}
	return false
}

func (d *Diff) followsFlushedWindow(stage *logical.Node) bool {
	for node := range stage.All() {
		if _, isWindow := node.Op.(*logical.Window); isWindow && d.Flushed[node] != "" {
			return true
		}
	}
	return false
}

func whyGone(stage *logical.Node) string {
	switch stage.Op.(type) {
	case *logical.Window:
		return "the new query has none with its source, time, keys and window"
	case *logical.StreamJoin:
		return "the new query has none with its sources, time and condition"
	case *logical.Match:
		return "the new query has none with its source, time, keys, pattern and definitions"
	default:
		return "its rows have changed"
	}
}
