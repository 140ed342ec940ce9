package streamredis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/semaphore"

	"github.com/weirsql/weir/sources/internal/source"
)

// channels is the source that subscribes.
type channels struct {
	server
	fullMetadata bool
}

// subscription receives while the chain works, up to a batch ahead. Past that, messages wait in Redis.
type subscription struct {
	channels
	client redis.UniversalClient
	pubsub *redis.PubSub
	// life ends with the connection, and its cause is why.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	received chan *redis.Message
	room     *semaphore.Weighted
}

func isPattern(path string) bool { return strings.ContainsAny(path, "*?[") }

// Connect returns once Redis has confirmed every subscription.
func (c channels) Connect(ctx context.Context, paths []string) (source.Conn, error) {
	s := &subscription{channels: c, client: c.open(), received: make(chan *redis.Message, source.MaxBatch), room: semaphore.NewWeighted(source.MaxBatchBytes)}
	s.life, s.end = context.WithCancelCause(ctx)
	s.pubsub = s.client.Subscribe(ctx)
	if err := s.subscribe(paths); err != nil {
		_ = s.Close()
		return nil, err
	}
	confirmed := make(chan struct{})
	s.workers.Go(func() {
		defer close(s.received)
		s.end(s.receive(len(paths), sync.OnceFunc(func() { close(confirmed) })))
	})
	s.workers.Go(func() {
		s.end(s.ping())
		_ = s.pubsub.Close() // which ends the receiving
	})
	select {
	case <-confirmed:
		return s, nil
	case <-s.life.Done():
		_ = s.Close()
		return nil, context.Cause(s.life)
	}
}

func (s *subscription) subscribe(paths []string) error {
	ctx, cancel := s.bounded(s.life)
	defer cancel()
	names := slices.DeleteFunc(slices.Clone(paths), isPattern)
	patterns := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isPattern(path) })
	if len(names) > 0 {
		if err := s.pubsub.Subscribe(ctx, names...); err != nil {
			return err
		}
	}
	for _, name := range names {
		if s.client.Type(ctx, name).Val() == "stream" { // an ACL may forbid the question
			s.host.Note("channels that have the name of a stream", about(name, errors.New("to read the stream, give a group")))
		}
	}
	if len(patterns) > 0 {
		return s.pubsub.PSubscribe(ctx, patterns...)
	}
	return nil
}

func (s *subscription) receive(subscriptions int, confirm func()) error {
	for {
		ctx, cancel := s.bounded(s.life)
		reply, err := s.pubsub.Receive(ctx)
		cancel()
		if err != nil {
			return err
		}
		switch reply := reply.(type) {
		case *redis.Subscription:
			if reply.Count == subscriptions {
				confirm()
			}
		case *redis.Message:
			confirm() // or a flood on the first channels would leave no room to get to the last confirmation
			if err := s.room.Acquire(s.life, weight(reply)); err != nil {
				return err
			}
			s.received <- reply
		}
	}
}

// weight lets no more wait than a batch takes.
func weight(m *redis.Message) int64 {
	return int64(min(max(len(m.Payload)+len(m.Channel), source.MaxBatchBytes/source.MaxBatch), source.MaxBatchBytes))
}

// ping tells a quiet channel from a server that has gone.
func (s *subscription) ping() error {
	for ticks := time.Tick(max(s.timeout/3, time.Millisecond)); ; {
		select {
		case <-s.life.Done():
			return nil
		case <-ticks:
		}
		ctx, cancel := s.bounded(s.life)
		err := s.pubsub.Ping(ctx)
		cancel()
		if err != nil {
			return err
		}
	}
}

// Read gives what was received even after the connection has ended, since Redis keeps no copy.
func (s *subscription) Read(_ context.Context, batch *source.Batch) error {
	for m := range s.received {
		s.room.Release(weight(m))
		message := source.Message{Topic: m.Channel, Path: cmp.Or(m.Pattern, m.Channel), Data: []byte(m.Payload)}
		if s.fullMetadata {
			message.Metadata = map[string]string{"channel": m.Channel}
		}
		batch.Add(message)
		if batch.Full() || len(s.received) == 0 {
			return nil
		}
	}
	return context.Cause(s.life)
}

func (*subscription) Commit(context.Context, int) error { return nil }

func (s *subscription) Close() error {
	s.end(nil)
	_ = s.pubsub.Close() // it may be closed already
	s.workers.Wait()
	return s.client.Close()
}
