package flow

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/state"
)

// Progress is how far one input of an operator that has several has come.
type Progress struct {
	Watermark int64
	Flushed   bool
}

// Note takes a watermark or a flush.
func (p *Progress) Note(signal Signal) {
	if signal.Kind == Watermark {
		p.Watermark = signal.Time
	}
	p.Flushed = p.Flushed || signal.Kind == Flush
}

// Awaits returns due, or Never if this input is there already and it is another that lags.
func (p *Progress) Awaits(due int64) int64 {
	if due <= p.Watermark {
		return Never
	}
	return due
}

// Transfer implements Stateful.
func (p *Progress) Transfer(a *state.Archive) {
	a.Int(&p.Watermark)
	a.Bool(&p.Flushed)
}

// unionInput passes rows straight on, and time once every input has reached it.
type unionInput struct {
	Operator
	Progress
	all []*unionInput
}

// NewUnion returns the inputs of UNION ALL.
func NewUnion(next Operator, count int) (inputs []Operator) {
	all := make([]*unionInput, count)
	for i := range all {
		all[i] = &unionInput{next, Progress{Watermark: Dawn}, all}
		inputs = append(inputs, all[i])
	}
	return inputs
}

func (u *unionInput) slowest() int64 {
	watermark := int64(Never)
	for _, input := range u.all {
		watermark = min(watermark, input.Watermark)
	}
	return watermark
}

func (u *unionInput) Signal(signal Signal) {
	before := u.slowest()
	switch u.Note(signal); signal.Kind {
	case Watermark:
		if signal.Time = u.slowest(); signal.Time == before {
			return
		}
	case Flush:
		if slices.ContainsFunc(u.all, func(input *unionInput) bool { return !input.Flushed }) {
			return
		}
		for _, input := range u.all {
			input.Flushed = false
		}
	case WindowEnd, Loss:
	}
	u.Operator.Signal(signal)
}

func (u *unionInput) Due() int64 { return u.Awaits(u.Operator.Due()) }
