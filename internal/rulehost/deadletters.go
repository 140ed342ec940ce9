package rulehost

import (
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
)

// Bury keeps rows that a node has refused for good as a dead letter of the SQL node that they came from. It reports
// false if they came from none, or if the node's Failure is connected. rows is the message with only those in it.
func Bury(ctx types.RuleContext, rows *stream.Message, cause error) (isKept bool, _ error) {
	if !WillRetry(ctx) {
		return false, nil
	}
	h := ownHopOf(ctx)
	l := h.letter()
	l.Data, l.Rows = rows.Data, rows.Rows
	return true, h.owner.Job.Backlogs.Bury(l, cause)
}

// Bury is the function of that name for a stage that has had a batch, and has no connections. index is the message's in that batch.
func (s *Sender) Bury(at *Place, index int, rows *stream.Message, cause error) (isKept bool, _ error) {
	if s.owner == nil {
		return false, nil
	}
	if s.IsBacklog() {
		l := *s.letters[index]
		l.Data, l.Rows = rows.Data, rows.Rows
		return true, s.owner.Job.Backlogs.Bury(&l, cause)
	}
	from := Place{Chain: at.Chain, ID: s.Node}
	return true, s.owner.Job.Backlogs.Bury(from.letter(rows, s.owner.addressOf(at.Chain, at.ID)), cause)
}

// HasBacklog reports whether [Defer] would put a message in one.
func HasBacklog(ctx types.RuleContext) bool {
	h := ownHopOf(ctx)
	return h != nil && h.owner != nil && (h.attempt.resends || WillRetry(ctx))
}
