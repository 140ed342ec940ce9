package sink

import (
	"context"
	"errors"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Renderer is a Writer to Kafka, whose records a cluster can write in its own transaction.
type Renderer interface {
	Writer
	Brokers() []string
	// Render is Write, but returns the records in place of sending them. They own their bytes.
	Render(ctx context.Context, batch *Batch) ([]stream.Record, error)
}

// Brokers implements [rulehost.Renderer].
func (n *node[C]) Brokers() []string {
	if n.loop != nil {
		if renderer, renders := n.loop.writer.(Renderer); renders {
			return renderer.Brokers()
		}
	}
	return nil
}

// Render implements [rulehost.Renderer].
func (n *node[C]) Render(messages []stream.Message, sender rulehost.Sender) (records []stream.Record, _ error) {
	renderer, renders := n.loop.writer.(Renderer)
	if !renders {
		return nil, errors.New("the node no longer writes to Kafka")
	}
	for len(messages) > 0 {
		done, err := n.write(&request{
			messages: messages, via: stream.StepOf(n.place.ID),
			bury: func(r *refused) (bool, error) { return sender.Bury(n.place, r.index, &r.message, r.cause) },
			write: func(ctx context.Context, batch *Batch) error {
				rendered, err := renderer.Render(ctx, batch)
				records = append(records, rendered...)
				return err
			},
		})
		if err != nil {
			return nil, err
		}
		messages = messages[done.taken:]
	}
	return records, nil
}
