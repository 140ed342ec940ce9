package host

import (
	"slices"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rulehost"
)

// Verdict is what saving a chain would do.
type Verdict struct {
	Findings []Finding
	// Edits has one for each running SQL node whose query would change, or that would go or be reset.
	Edits []NodeEdit
}

// NodeEdit is what becomes of one node's state.
type NodeEdit struct {
	Node string
	engine.Edit
}

// Judge checks the chain among all those that are to run, as weir check does. running is the chain that it would replace, or nil.
func (c *Chain) Judge(all []*Chain, running types.RuleEngine) Verdict {
	found, tried := c.tryNodes()
	v := Verdict{Findings: slices.Concat(c.Inspect(all), found, c.TrySources())}
	if running == nil {
		return v
	}
	for _, former := range rulehost.BindingsIn(rulehost.RootOf(running)) {
		next, isTried := tried[former.ID]
		_, stays := c.definition.GetNode(former.ID)
		if stays && !isTried { // it has an error
			continue
		}
		if edit, changes := former.PlanEdit(next); changes {
			v.Edits = append(v.Edits, NodeEdit{former.ID, edit})
		}
	}
	return v
}

// JudgeIn is Judge for another host, such as RuleGo-Server, which would give the draft this configuration and has stored the others.
// The draft is checked as if it were enabled.
func JudgeIn(config types.Config, draft Entry, stored []Entry, running types.RuleEngine) Verdict {
	parse := func(entry Entry) (*Chain, error) {
		c, err := Parse(entry.ID, entry.Definition)
		if err != nil {
			return nil, err
		}
		c.foreign = &config
		c.definition.RuleChain.ID = entry.ID
		c.definition.RuleChain.Disabled = false
		return c, nil
	}
	c, err := parse(draft)
	if err != nil {
		return Verdict{Findings: []Finding{{Error, err.Error()}}}
	}
	all := []*Chain{c}
	for _, entry := range stored {
		if other, err := parse(entry); err == nil && entry.ID != draft.ID {
			all = append(all, other)
		}
	}
	return c.Judge(all, running)
}
