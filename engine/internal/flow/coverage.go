package flow

import (
	"fmt"
	"iter"
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// An edit can add a part, such as an aggregate or a stored column, to an operator that already holds
// rows. Its value is unknown wherever one of those rows counts, and so is all that is computed from it.

// unknowns follows the parts whose values the row under way lacks.
type unknowns struct {
	parts []*typed.Part
	// reads remembers whether an expression reads a part.
	reads map[reading]bool
}

type reading struct {
	by   *typed.Expr
	part *typed.Part
}

// HasUnknown reports whether the row under way lacks any value.
func (u *unknowns) HasUnknown() bool { return len(u.parts) > 0 }

// IsUnknown reports whether an expression, which may be nil, reads such a value.
func (u *unknowns) IsUnknown(e *typed.Expr) bool {
	return e != nil && slices.ContainsFunc(u.parts, func(part *typed.Part) bool { return u.doesRead(e, part) })
}

func (u *unknowns) doesRead(e *typed.Expr, part *typed.Part) bool {
	if len(e.Args) == 0 {
		return e.Part == part
	}
	reads, known := u.reads[reading{e, part}]
	if !known {
		reads = slices.ContainsFunc(e.Args, func(arg *typed.Expr) bool { return u.doesRead(arg, part) })
		if u.reads == nil {
			u.reads = map[reading]bool{}
		}
		u.reads[reading{e, part}] = reads
	}
	return reads
}

// BlankUnknown makes NULL of each value whose expression is unknown.
func (u *unknowns) BlankUnknown(values []value.Value, expressions []*typed.Expr) {
	for i, e := range expressions {
		if u.IsUnknown(e) {
			values[i] = value.StatedNull
		}
	}
}

// MarkUnknown says that the row which an operator is about to pass on lacks a part's value.
func (u *unknowns) MarkUnknown(part *typed.Part) { u.parts = append(u.parts, part) }

// UnknownCount returns a count for UnmarkUnknown, which takes back the marks made since.
func (u *unknowns) UnknownCount() int { return len(u.parts) }

// UnmarkUnknown follows the row that was passed on.
func (u *unknowns) UnmarkUnknown(count int) {
	if count < len(u.parts) {
		u.parts = u.parts[:count]
	}
}

// ForgetUnknown lets go of a plan that no longer runs.
func (u *unknowns) ForgetUnknown() { *u = unknowns{} }

// Coverage says from which of an operator's rows on each of its parts is known. The operator numbers its rows from 1.
type Coverage struct {
	Parts []*typed.Part
	// lacking has the number of the last row that each part lacks, and last the highest of them. It is nil if there is none.
	lacking []int64
	last    int64
}

// HasGaps reports whether a row with this number lacks any part.
func (c *Coverage) HasGaps(row int64) bool { return row <= c.last && row > 0 }

// Lacks reports whether a row with this number lacks the part at an index.
func (c *Coverage) Lacks(index int, row int64) bool { return c.HasGaps(row) && row <= c.lacking[index] }

func (c *Coverage) setLacking(index int, row int64) {
	if row == 0 {
		return
	}
	if c.lacking == nil {
		c.lacking = make([]int64, len(c.Parts))
	}
	c.lacking[index], c.last = row, max(c.last, row)
}

// Note comes before the row under way is stored under a number. Call it if that row HasUnknown.
func (c *Coverage) Note(ctx *Context, row int64) {
	for i, part := range c.Parts {
		if ctx.IsUnknown(part.Holds) {
			c.setLacking(i, row)
		}
	}
}

// Mark calls MarkUnknown for the parts that a row with this number lacks.
func (c *Coverage) Mark(ctx *Context, row int64) {
	if !c.HasGaps(row) {
		return
	}
	for i, part := range c.Parts {
		if c.Lacks(i, row) {
			ctx.MarkUnknown(part)
		}
	}
}

// AddIncomplete adds to a set the parts that any of the rows with these numbers lacks.
func (c *Coverage) AddIncomplete(set map[*typed.Part]bool, rows iter.Seq[int64]) {
	if c.last == 0 {
		return
	}
	oldest := int64(Never)
	for row := range rows {
		oldest = min(oldest, row)
	}
	for i, part := range c.Parts {
		set[part] = set[part] || c.Lacks(i, oldest)
	}
}

// Inherit follows an edit, before which the operator has had so many rows.
func (c *Coverage) Inherit(former *Coverage, sources typed.Sources, rows int64) {
	lacking := map[*typed.Part]int64{}
	for i, row := range former.lacking {
		lacking[former.Parts[i]] = row
	}
	for i, part := range c.Parts {
		if source := sources[part].Part; source != nil {
			c.setLacking(i, lacking[source])
		} else {
			c.setLacking(i, rows)
		}
	}
}

// Transfer saves or restores a section for each part. The first of them, up to placed, are stored by their
// place, so a snapshot must have just those. The others are stored by name, and may be there or not.
func (c *Coverage) Transfer(a *state.Archive, placed, version int) {
	if a.Format() < 2 {
		return
	}
	found := 0
	for i := range a.Count(len(c.Parts)) {
		var name string
		var lacking int64
		if !a.Restoring() {
			name = c.Parts[i].Name
			if c.lacking != nil {
				lacking = c.lacking[i]
			}
		}
		a.Text(&name)
		index := i
		if i >= placed {
			index = slices.IndexFunc(c.Parts[placed:], func(part *typed.Part) bool { return part.Name == name })
			if index >= 0 {
				index += placed
			}
		} else if name != c.Parts[i].Name {
			a.Fail(fmt.Errorf("%w: it has %s where the query has %s", state.ErrDamaged, name, c.Parts[i].Name))
		}
		a.SectionVersion(name, version)
		a.Int(&lacking)
		if a.Restoring() && index >= 0 {
			c.setLacking(index, lacking)
		}
		found++
	}
	if found < placed {
		a.Fail(fmt.Errorf("%w: it lacks %s", state.ErrDamaged, c.Parts[found].Name))
	}
}

// ColumnVersion is that of the section of a stored column.
const ColumnVersion = 1
