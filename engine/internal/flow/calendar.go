package flow

import "github.com/weirsql/weir/engine/internal/value"

// InCalendar runs an operator with a calendar of its own, for a query whose parts do not share one.
type InCalendar struct {
	Operator
	Ctx      *Context
	Calendar value.Calendar
}

func (c InCalendar) enter() (outer value.Calendar) {
	env := &c.Ctx.Env
	outer = env.Calendar
	env.Zone, env.Layout = c.Calendar.Zone, c.Calendar.Layout
	return outer
}

func (c InCalendar) leave(outer value.Calendar) { c.Ctx.Env.Calendar = outer }

// Row implements Operator.
func (c InCalendar) Row(row *Row) Outcome {
	defer c.leave(c.enter())
	return c.Operator.Row(row)
}

// Signal implements Operator.
func (c InCalendar) Signal(signal Signal) {
	defer c.leave(c.enter())
	c.Operator.Signal(signal)
}

// Step implements Stepper, for an operator that does.
func (c InCalendar) Step() bool {
	defer c.leave(c.enter())
	return c.Operator.(Stepper).Step()
}

// Commit is for an operator that holds a live table.
func (c InCalendar) Commit() {
	defer c.leave(c.enter())
	c.Operator.(interface{ Commit() }).Commit()
}
