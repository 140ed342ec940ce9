package logical

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/window"
)

// An operator that reads a live table keeps nothing through an edit: it is filled again by the ones before it.
// It needs the true value of all that it reads, since it cannot tell which of its rows an unknown one has reached.

// Group is a GROUP BY with no window, which keeps a live table. Spec.Parts are its aggregates.
type Group struct {
	Spec *window.Spec
	Keys []*typed.Expr
	// ReadsLive is set if its input is a live table.
	ReadsLive bool
}

// Describe implements Op.
func (g *Group) Describe() (verb, detail string) {
	return "group", "all rows so far" + describeGroups(g.Spec)
}

// DescribeState implements Stateful.
func (g *Group) DescribeState() []string {
	if g.ReadsLive {
		return []string{"what each row of the live table gives its group"}
	}
	return []string{"one group for each key, " + describeForgetting(g.Spec.Idleness) + describeGrowth(growthOf(g.Spec))}
}

// DecidesBy implements Decider.
func (g *Group) DecidesBy() []*typed.Expr {
	if g.ReadsLive {
		return slices.Concat(g.Keys, HeldBy(g.Spec.Parts))
	}
	return g.Keys
}

// HeldBy returns what each part holds.
func HeldBy(parts []*typed.Part) []*typed.Expr {
	held := make([]*typed.Expr, len(parts))
	for i, part := range parts {
		held[i] = part.Holds
	}
	return held
}

// Rank keeps a live table of the first rows of each partition. Spec.Parts are the columns of its rows.
type Rank struct {
	Spec             *live.Ranking
	Partition, Order []*typed.Expr
	// PartitionTexts and OrderText are the keys as written, and Directions is OrderText without its expressions.
	PartitionTexts        []string
	OrderText, Directions string
	ReadsLive             bool
}

// Describe implements Op.
func (r *Rank) Describe() (verb, detail string) {
	switch spec := r.Spec; {
	case spec.Deletes != nil:
		detail = "a changelog's last row"
	case spec.KeepsOne():
		detail = "the first row"
	case spec.Limit == live.NoLimit:
		detail = "every row"
	default:
		detail = fmt.Sprintf("the rows up to %s %d", live.NumberingNames[spec.LimitBy], spec.Limit)
	}
	if len(r.PartitionTexts) > 0 {
		detail += " of each " + strings.Join(r.PartitionTexts, ", ")
	}
	if r.OrderText != "" {
		detail += ", by " + r.OrderText
	}
	return "rank", detail
}

// DescribeState implements Stateful.
func (r *Rank) DescribeState() []string {
	if r.ReadsLive {
		return []string{"each row of the live table that is ranked"}
	}
	_, rows := r.Describe()
	return []string{rows + "; a key is " + describeForgetting(r.Spec.Idleness)}
}

// DecidesBy implements Decider.
func (r *Rank) DecidesBy() []*typed.Expr {
	if r.ReadsLive {
		return slices.Concat(r.Partition, r.Order, HeldBy(r.Spec.Parts))
	}
	return slices.Concat(r.Partition, r.Order)
}

// LiveJoin pairs the rows of streams or live tables, with no bound on time.
type LiveJoin struct {
	Pairs
	Spec *join.LiveSpec
}

// Describe implements Op.
func (j *LiveJoin) Describe() (verb, detail string) {
	return "join", j.describe(j.Partner + ", at any time,")
}

// DescribeState implements Stateful.
func (j *LiveJoin) DescribeState() (pieces []string) {
	for side, name := range [...]string{"left", "right"} {
		text := "each row of the " + name + " side of the join with " + j.Partner
		if !j.Spec.IsLive[side] {
			text += ", " + describeForgetting(j.Spec.Idleness[side])
		}
		pieces = append(pieces, text)
	}
	return pieces
}

// DecidesBy implements Decider.
func (j *LiveJoin) DecidesBy() []*typed.Expr {
	by := j.Pairs.DecidesBy()
	for side, isLive := range j.Spec.IsLive {
		if isLive {
			by = append(by, HeldBy(j.Pairing.Parts(side))...)
		}
	}
	return by
}

// Changes is the Output of a query that ends in EMIT CHANGES.
type Changes struct {
	Output
	Spec *live.TableSpec
	// IsLive is set if rows can change, so that it holds the table.
	IsLive bool
}

// Describe implements Op.
func (c *Changes) Describe() (verb, detail string) {
	switch key := c.Spec.KeyNames; {
	case key == nil && c.IsLive:
		detail = "a table with no key, in which an upsert adds a row and a delete removes one"
	case key == nil:
		detail = "a table with no key, to which each upsert adds a row"
	case len(key) == 0:
		detail = "a table of one row"
	default:
		names := make([]string, len(key))
		for i, name := range key {
			names[i] = syntax.FormatName(name)
		}
		detail = "a table with the key " + strings.Join(names, ", ")
	}
	if c.Spec.Every > 0 {
		detail += ", every " + syntax.FormatDuration(c.Spec.Every)
	}
	return "changes", detail
}

// DescribeState implements Stateful.
func (c *Changes) DescribeState() []string {
	if !c.IsLive {
		return nil
	}
	return []string{"each row of the table, as it was last given"}
}

// Columns returns those of the plan's results, for its root.
func (n *Node) Columns() []Column {
	if changes, ok := n.Op.(*Changes); ok {
		return changes.Columns
	}
	return n.Op.(*Output).Columns
}
