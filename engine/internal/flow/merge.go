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
	switch signal.Kind {
	case Watermark:
		p.Watermark = max(p.Watermark, signal.Time)
	case Resume:
		p.Watermark = min(p.Watermark, signal.Time)
	case Rewind:
		p.Watermark = Dawn
	case Flush:
		p.Flushed = true
	default:
	}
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
	// lead is that of its last watermark.
	lead int64
}

// NewUnion returns the inputs of UNION ALL.
func NewUnion(next Operator, count int) (inputs []Operator) {
	all := make([]*unionInput, count)
	for i := range all {
		all[i] = &unionInput{next, Progress{Watermark: Dawn}, all, 0}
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

// leastLead returns the lead of the slowest input's watermark that all inputs have reached.
func (u *unionInput) leastLead() int64 {
	front := int64(Never)
	for _, input := range u.all {
		front = min(front, input.Watermark+input.lead)
	}
	return front - u.slowest()
}

func (u *unionInput) Signal(signal Signal) {
	before := u.slowest()
	u.Note(signal)
	switch signal.Kind {
	case Watermark:
		u.lead = signal.Lead
		signal.Time, signal.Lead = u.slowest(), u.leastLead()
		if signal.Time == before && signal.Lead == 0 {
			return
		}
	case Resume:
		u.lead, signal.Time = 0, u.slowest()
	case Flush:
		if slices.ContainsFunc(u.all, func(input *unionInput) bool { return !input.Flushed }) {
			return
		}
		for _, input := range u.all {
			input.Flushed = false
		}
	default:
	}
	u.Operator.Signal(signal)
}

func (u *unionInput) Due() int64 { return u.Awaits(u.Operator.Due()) }

func (u *unionInput) Transfer(a *state.Archive) {
	a.Section("union", 2)
	u.Progress.Transfer(a)
	if a.Version() >= 2 {
		a.Int(&u.lead)
	}
}
