package flow

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// punctual passes rows on as they come, but rejects those that are behind the watermark.
type punctual struct {
	Outlet
	watermark int64
}

func (p *punctual) Row(row *Row) Outcome {
	if row.Time < p.watermark {
		return Decline(p.Ctx.behind(row.Time, p.watermark))
	}
	return p.Operator.Row(row)
}

func (p *punctual) Signal(signal Signal) {
	progress := Progress{Watermark: p.watermark}
	progress.Note(signal)
	p.watermark = progress.Watermark
	p.Operator.Signal(signal)
}

func (p *punctual) Transfer(a *state.Archive) {
	a.Section("punctual", 1)
	a.Int(&p.watermark)
}

// behind returns the rejection of a row that is too late to be put in order.
func (c *Context) behind(t, watermark int64) *Rejection {
	mover := ""
	if c.Mover != nil {
		mover = c.Mover()
	}
	return TooLate(fmt.Errorf("the row's time, %s, is behind the watermark, %s%s; MAXOUTOFORDERNESS, or a rule's lateTolerance, says how long rows are waited for",
		value.Time(t).Describe(), value.Time(watermark).Describe(), mover))
}
