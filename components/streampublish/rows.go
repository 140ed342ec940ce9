package streampublish

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// divider makes several messages of one, or another, for a node that splits or shapes rows.
type divider struct {
	splits bool

	mu sync.Mutex
	// shaper is nil if rows stay as they are, and topic unless that is a Go template with actions.
	shaper *sink.Shaper
	topic  *sink.Template
	// unfinished is the last message of which only the first few pieces were published.
	unfinished sink.Digest
	published  int
}

// changes reports whether the divider has anything to do for a message.
func (d *divider) changes(data []byte) bool {
	start := rawjson.SkipSpace(data, 0)
	return d.shaper != nil || d.topic != nil || d.splits && start < len(data) && data[start] == '['
}

// division is what a message comes to.
type division struct {
	pieces []*bus.Message
	digest sink.Digest
	// refused has the rows that cannot be published, if cause is set.
	refused stream.Message
	cause   error
}

// divide takes the message that would be published whole.
func (d *divider) divide(whole *bus.Message, input stream.Message) (done division) {
	d.mu.Lock()
	defer d.mu.Unlock()
	input.Position = whole.Position
	batch := sink.BatchOf(&input)
	if len(batch.Rows) == 0 {
		return done
	}
	shaped := batch
	if d.shaper != nil {
		defer d.shaper.Release()
		shaped = d.shaper.Apply(batch)
	}
	for rows := range shaped.Items {
		done.pieces = d.appendPieces(done.pieces, whole, rows)
	}
	if d.shaper != nil {
		d.shaper.PassRefusalsBack()
	}
	done.digest = sink.DigestOf(&input, whole.Position)
	done.refused, done.cause = batch.Refused()
	return done
}

func (d *divider) appendPieces(pieces []*bus.Message, whole *bus.Message, rows []*sink.Row) []*bus.Message {
	topic, err := whole.Topic, error(nil)
	if d.topic != nil {
		topic, err = d.topic.Run(rows[0], nil)
	}
	if err != nil || topic == "" {
		for _, row := range rows {
			row.Refusal = cmp.Or(err, errors.New("topic gives no text"))
		}
		return pieces
	}
	add := func(data []byte, count int) {
		// Each piece has a position of its own, or a subscriber would take the second for a repeat of the first.
		pieces = append(pieces, &bus.Message{
			Topic: topic, Data: data, DataType: types.JSON, Metadata: whole.Metadata, IsTyped: whole.IsTyped, Rows: count,
			Position: whole.Position.Visit(len(pieces) + 1), Lineage: whole.Lineage, Awaited: whole.Awaited,
		})
	}
	if d.splits || !rows[0].InArray() {
		for _, row := range rows {
			add(bytes.Clone(row.JSON), 1)
		}
		return pieces
	}
	array := []byte{'['}
	for _, row := range rows {
		array = append(append(array, row.JSON...), ',')
	}
	array[len(array)-1] = ']'
	add(array, len(rows))
	return pieces
}

// resume returns how many of a message's pieces an earlier attempt has published, and forgets that.
func (d *divider) resume(digest sink.Digest) (published int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unfinished == digest {
		published, d.published = d.published, 0
	}
	return published
}

func (d *divider) remember(digest sink.Digest, published int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unfinished, d.published = digest, published
}

// publishPieces makes a dead letter of the rows that it cannot shape. With no place for those, it rejects the message if that has no others.
func (n *node) publishPieces(ctx types.RuleContext, msg types.RuleMsg, whole *bus.Message) (subscribers int, _ *engine.Rejection) {
	done := n.divider.divide(whole, rulehost.MessageOf(&msg))
	before := min(n.divider.resume(done.digest), len(done.pieces))
	subscribers, published, err := n.send(ctx, done.pieces[before:])
	isKept := false
	if err == nil && done.cause != nil {
		isKept, err = rulehost.Bury(ctx, &done.refused, done.cause)
	}
	switch {
	case err != nil:
		n.divider.remember(done.digest, before+published)
		return 0, overloaded(err)
	case done.cause != nil && !isKept && len(done.pieces) == 0:
		return 0, &engine.Rejection{Reason: engine.ReasonMalformed, Err: done.cause}
	case done.cause != nil:
		n.tally.reject(done.refused.Rows, engine.ReasonMalformed)
		n.log.Note(fmt.Sprint("rows rejected as ", engine.ReasonMalformed), done.refused.Rows, done.cause)
	}
	return subscribers, nil
}
