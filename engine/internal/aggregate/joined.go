package aggregate

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// joining defines an aggregate that joins text, with an optional separator.
func joining(description string) definition {
	d := replayed(description, func() reader { return new(joined) }, 0).with(bindSeparator)
	d.Arguments, d.secondIsOptional, d.separator = "x [, separator]", true, ","
	return d
}

func bindSeparator(s *Spec, e syntax.Expr, _ eval.Binder) {
	v, _ := syntax.Constant(e)
	if v.Kind() != value.KindText {
		syntax.Refuse(e.Pos(), "the separator must be text in quotes")
	}
	s.separator = v.Text()
}

// joined reads a log into text, with the separator before each value.
type joined struct{ text []byte }

func (j *joined) reset() { j.text = value.Recycle(j.text) }

func (j *joined) isTooLong(c *call) bool { return len(j.text)-len(c.separator) > value.MaxBytes }

func (j *joined) add(c *call, in *input) {
	if j.isTooLong(c) {
		return
	}
	j.text = append(j.text, c.separator...)
	if in.x.IsCompound() {
		j.text = c.env.JSON.Append(j.text, in.x)
	} else {
		j.text = in.x.AppendScalar(j.text)
	}
}

func (j *joined) result(c *call) value.Value {
	if j.isTooLong(c) {
		return c.env.Failf("%s: %w", c.name, eval.ErrTooLong)
	}
	return value.Text(value.View(j.text[len(c.separator):]))
}
