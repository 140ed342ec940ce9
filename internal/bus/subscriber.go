package bus

import (
	"context"
	"slices"

	"github.com/rulego/rulego/api/types"
)

// Subscriber is one endpoint's use of a queue. Its zero value is in none.
// One that joins under the name of another takes over its queue, so a reload neither loses nor repeats a message.
type Subscriber struct {
	// RetainBy, if set, is the Key of a [Keeper] for each route, which lasts as long as the queue. OnFull is theirs too.
	RetainBy string
	OnFull   func()

	queue   *queue
	routes  []Route
	leaving bool
}

// Listen joins the name's queue, or changes the routes if it has.
func (s *Subscriber) Listen(name Name, routes []Route) {
	mu.Lock()
	defer mu.Unlock()
	if s.queue == nil {
		at := slices.IndexFunc(queues, func(q *queue) bool { return name.Chain != "" && q.name == name })
		if at < 0 {
			at, queues = len(queues), append(queues, new(queue))
		}
		s.queue = queues[at]
		s.queue.members = append(s.queue.members, s)
	}
	isNew := len(s.queue.routes()) == 0 && len(s.queue.members) == 1
	s.queue.name, s.routes = name, routes
	if isNew {
		s.queue.fill()
	}
	s.queue.retain(s)
	s.queue.signal()
	settle()
}

// Next waits for messages, and adds the first of them to a batch until add returns false. They keep their room until Take.
func (s *Subscriber) Next(ctx context.Context, add func(*Message) (more bool)) error {
	mu.Lock()
	defer mu.Unlock()
	for !s.mayRead() {
		if err := ctx.Err(); err != nil {
			return err
		}
		var changed <-chan struct{}
		if s.queue != nil {
			changed = s.queue.nextChange()
		}
		mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		mu.Lock()
	}
	s.queue.reader = s
	for _, m := range s.queue.messages {
		if !add(m) {
			break
		}
	}
	return nil
}

func (s *Subscriber) mayRead() bool {
	q := s.queue
	return q != nil && len(q.messages) > 0 && q.reader == nil && (q.inCharge() == s || q.inCharge() == nil)
}

// Take removes the first n of the messages from Next. The rest come again.
func (s *Subscriber) Take(n int) {
	mu.Lock()
	defer mu.Unlock()
	if q := s.queue; q != nil && q.reader == s {
		q.pop(n)
		q.reader = nil
		q.signal()
		settle()
	}
}

// Queued returns the rows that the chain has yet to take.
func (s *Subscriber) Queued() (rows int) {
	mu.Lock()
	defer mu.Unlock()
	if s.queue == nil {
		return 0
	}
	return s.queue.held.rows
}

// Mute takes no more messages. Unless another goes on with the queue, it waits while the chain keeps taking what is left, and is willing.
func (s *Subscriber) Mute(willing func() bool) {
	mu.Lock()
	defer mu.Unlock()
	if q := s.queue; q != nil {
		s.leaving = true
		q.signal()
		settle()
		q.awaitTaken(func() bool { return q.inCharge() == nil && willing() })
	}
}

// Leave returns the rows that nobody will now take.
func (s *Subscriber) Leave() (lost int) {
	mu.Lock()
	defer mu.Unlock()
	q := s.queue
	if q == nil {
		return 0
	}
	s.queue = nil
	if q.reader == s {
		q.reader = nil
	}
	q.members = slices.DeleteFunc(q.members, func(other *Subscriber) bool { return other == s })
	if len(q.members) == 0 {
		queues = slices.DeleteFunc(queues, func(other *queue) bool { return other == q })
		q.retain(new(Subscriber))
		for _, m := range q.messages {
			m.dropped = &q.name
			if !m.Awaited {
				lost += m.Rows
			}
		}
		q.pop(len(q.messages))
	}
	q.signal()
	settle()
	return lost
}

// Hold keeps a chain's queues, and what is published to them, while it is stopped and started again.
func Hold(pool types.RuleEnginePool, chain string) (release func()) {
	mu.Lock()
	defer mu.Unlock()
	var holders []*Subscriber
	for _, q := range queues {
		if q.name.Pool == pool && q.name.Chain == chain {
			holder := &Subscriber{queue: q, routes: q.routes()}
			q.members, holders = slices.Insert(q.members, 0, holder), append(holders, holder)
		}
	}
	return func() {
		for _, holder := range holders {
			holder.Leave()
		}
	}
}
