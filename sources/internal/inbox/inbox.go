// Package inbox makes a source of the messages of peers that it shares with other endpoints and sinks.
package inbox

import (
	"context"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hub"
	"github.com/weirsql/weir/sources/internal/source"
)

// Source is a [source.Holder], whose queue outlasts its connections. Its kind must have Drains set.
type Source struct {
	Host *source.Host
	// Specs returns the hubs to join, given the routers' paths.
	Specs func(paths []string) ([]hub.Spec, error)

	queue hub.Queue
}

// Of returns the source of one hub, whatever the routers' paths.
func Of(host *source.Host, spec hub.Spec) *Source {
	return &Source{Host: host, Specs: func([]string) ([]hub.Spec, error) { return []hub.Spec{spec}, nil }}
}

// dialled is a peer that has to be connected to. The context that Open returns ends with that connection.
type dialled interface {
	Open(context.Context) (context.Context, error)
}

// Connect implements [source.Source].
func (s *Source) Connect(ctx context.Context, paths []string) (source.Conn, error) {
	specs, err := s.Specs(paths)
	if err != nil {
		return nil, err
	}
	c := &conn{Source: s, arrived: s.queue.Arrived(), link: context.Background()}
	joined, err := s.queue.Join(ctx, s.name(), specs)
	if err != nil {
		s.queue.Mute() // or the paths that it did get would take messages that nobody reads
		return nil, err
	}
	if peer, isDialled := joined[0].Peer.(dialled); isDialled {
		c.link, err = peer.Open(ctx)
	}
	return c, err
}

func (s *Source) name() hub.Name {
	chainID, endpointID := s.Host.Name()
	return hub.Name{Chain: chainID, Endpoint: endpointID}
}

// Release implements [source.Holder].
func (s *Source) Release(isReplaced bool) {
	if isReplaced || hub.IsStaying(s.name().Chain) {
		s.queue.LeaveSoon(s.name())
	} else if lost := s.queue.Leave(); lost > 0 {
		s.Host.Warnf("%d messages that it had received are lost, because its chain did not take them", lost)
	}
}

type conn struct {
	*Source
	arrived <-chan struct{}
	link    context.Context
	// receipts is nil until a message has an ID.
	receipts *receipts
}

func (c *conn) Read(ctx context.Context, batch *source.Batch) error {
	for {
		if ctx.Err() != nil {
			if !c.Host.IsLeaving() || hub.IsStaying(c.name().Chain) {
				return ctx.Err() // the queue is for the next connection
			}
			c.queue.Mute()
		}
		// This is looked at first, so that the last messages of a connection come before its fault.
		ending := context.Cause(c.link)
		if err := c.take(ctx, batch); err != nil {
			return err
		}
		switch {
		case batch.Len() > 0:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case ending != nil:
			return ending
		}
		select {
		case <-c.arrived:
		case <-c.link.Done():
		case <-ctx.Done():
		}
	}
}

// take fills the batch from the queue.
func (c *conn) take(ctx context.Context, batch *source.Batch) (err error) {
	// The messages from the first with an ID on are added once the receipts have them. That writes, so the queue must not be locked.
	var waiting []*hub.Message
	bytes := 0
	c.queue.Take(func(m *hub.Message) bool {
		if waiting == nil && m.ID == (hub.ID{}) {
			batch.Add(messageOf(m))
			return batch.Full()
		}
		waiting, bytes = append(waiting, m), bytes+len(m.Data)
		return batch.Len()+len(waiting) >= source.MaxBatch || batch.Bytes()+bytes >= source.MaxBatchBytes
	})
	if waiting == nil {
		return nil
	}
	if c.receipts == nil {
		c.receipts, err = openReceipts(ctx, c.Host)
		if err != nil {
			return err
		}
	}
	return c.receipts.add(batch, waiting)
}

func messageOf(m *hub.Message) source.Message {
	message := source.Message{Path: m.Path, Type: m.Type, Data: m.Data, Metadata: m.Metadata}
	if m.IsBinary {
		message.DataType = types.BINARY
	}
	if m.Oversize > 0 {
		message.Rejected = source.TooLarge(m.Oversize)
	}
	return message
}

func (c *conn) Commit(_ context.Context, n int) error {
	defer c.queue.Commit(n)
	if c.receipts == nil {
		return nil
	}
	return c.receipts.commit(n)
}

func (c *conn) Close() error {
	if c.receipts == nil {
		return nil
	}
	return c.receipts.position.Close()
}
