package flow

import "github.com/weirsql/weir/engine/internal/value"

// LostRow is a row that an operator has refused for want of room.
type LostRow struct {
	// Key is that of its group, where the operator has groups.
	Key []byte
	// Time is the row's, and Watermark the operator's when it refused the row, both in the operator's own terms.
	Time, Watermark int64
	// Weights has a bit for each time-weighted aggregate to which the row gave a value.
	Weights uint32
}

// Loser is an operator that must know of each row that it has refused for good.
type Loser interface {
	Lose(LostRow)
}

// refusal is a row that is lost unless the pipeline pushes it again. Its key lies in Context.refusedKeys.
type refusal struct {
	by               Loser
	row              LostRow
	keyStart, keyEnd int
}

// Refuse returns the rejection of a row for want of room. It tells the operator once the
// refusal is final, which is at once unless the input row may be tried again.
func (c *Context) Refuse(by Loser, row LostRow, err error) *Rejection {
	if c.MayRetry {
		start := len(c.refusedKeys)
		c.refusedKeys = append(c.refusedKeys, row.Key...)
		row.Key = nil
		c.refusals = append(c.refusals, refusal{by, row, start, len(c.refusedKeys)})
	} else {
		by.Lose(row)
	}
	return Reject(StateFull, err)
}

// ConfirmRefusals makes final the refusals of the input row under way. If there are any, the row is not tried again.
func (c *Context) ConfirmRefusals() {
	if len(c.refusals) > 0 {
		c.confirmRefusals()
	}
}

func (c *Context) confirmRefusals() {
	refusals, keys := c.refusals, c.refusedKeys
	c.MayRetry = false
	c.CancelRefusals() // what a loser does may come back here
	for _, r := range refusals {
		r.row.Key = keys[r.keyStart:r.keyEnd]
		r.by.Lose(r.row)
	}
}

// CancelRefusals forgets the refusals of an input row that will be tried again.
func (c *Context) CancelRefusals() {
	c.refusals, c.refusedKeys = value.Recycle(c.refusals), value.Recycle(c.refusedKeys)
}

// Relay is the Loser for an operator that passes rows on as they are. It tells the next one.
type Relay struct{ Next Operator }

// Lose implements Loser.
func (r Relay) Lose(row LostRow) { r.Next.Signal(LossAt(row.Time)) }

// LossAt returns the signal that rows of one time, and of any key, may be missing.
func LossAt(t int64) Signal { return Signal{Kind: Loss, From: t, Time: t} }

// Group names a group of one of the query's windows.
type Group struct {
	Window int
	Key    []byte
}

// Follower is a window that reads the results of another, and needs room for them.
type Follower interface {
	// Needs returns the keys and bytes that it has yet to take, if the earlier window holds
	// so many keys of about that length, and the bytes that it leaves free when it admits one.
	Needs(keys, keyLength int) (moreKeys int, moreBytes, headroom int64)
}
