package rulehost

import (
	"bytes"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/stream"
)

// changes is a message's body as a query that ends in EMIT CHANGES gave it. It travels in the hop, which no
// sender can write. It vouches only for these bytes, since a node that rewrites them could put anything in _op.
type changes struct {
	table *stream.LiveTable
	body  []byte
}

// changesIn returns nil for a message of ordinary rows.
func changesIn(m *stream.Message) *changes {
	if m.ChangesOf == nil {
		return nil
	}
	return &changes{m.ChangesOf, m.Data}
}

// tableOf returns nil unless the body is still the same. It accepts nil.
func (c *changes) tableOf(body []byte) *stream.LiveTable {
	if c == nil || !bytes.Equal(c.body, body) {
		return nil
	}
	return c.table
}

// ChangesOf returns the live table whose changes the body of a node's message holds, or nil.
func ChangesOf(ctx types.RuleContext, body []byte) *stream.LiveTable {
	h := hopOf(ctx)
	if h == nil {
		return nil
	}
	return h.changes.tableOf(body)
}

// PassOnChanges is for a node that is about to answer with only some of its message's rows. They stay changes if they were.
func PassOnChanges(ctx types.RuleContext, rows *stream.Message) {
	if h := ownHopOf(ctx); h != nil {
		h.passedOn = changesIn(rows)
	}
}
