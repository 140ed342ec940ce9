package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// farewell is how long a task may take to commit before its key group goes to another member.
const farewell = 3 * time.Second

// task runs one key group for as long as the member holds it. After a fault it starts a new worker, from what is committed.
type task struct {
	session *session
	config  *Config
	node    Node
	number  int32
	// stopping is done once the task is to commit and end, and life once it is to end whatever is under way.
	stopping, life  context.Context
	halt, abandon   context.CancelFunc
	ended, surveyed chan struct{}

	mu sync.Mutex
	// failure is why the last worker ended, until the next has proved itself. holdUp is what a worker waits for.
	failure, holdUp error
	// sendingSince is when the commit began that is under way, or zero.
	sendingSince time.Time
	// outbox is the running worker's, or nil.
	outbox *outbox
	// progress is how much of the state has been read, from 0 to 1.
	progress float64
	// positions are the committed ones, and stateStart is where the generation with them begins.
	positions  []position
	stateStart int64
}

func (s *session) startTask(number int32, node Node) *task {
	t := &task{session: s, config: s.config, node: node, number: number, ended: make(chan struct{}), surveyed: make(chan struct{}, 1), stateStart: -1}
	t.life, t.abandon = context.WithCancel(context.Background())
	t.stopping, t.halt = context.WithCancel(t.life)
	go t.run()
	return t
}

func (t *task) stop(grace time.Duration) {
	t.halt()
	select {
	case <-t.ended:
	case <-time.After(grace):
	}
	t.abandon()
	<-t.ended
}

func (t *task) run() {
	defer close(t.ended)
	// A member that was fenced gets the time to hear that it has lost the key group, or it would fence the new owner in turn.
	const leastWait = 500 * time.Millisecond
	waits := stream.Backoff{Longest: patience}
	for {
		began := time.Now()
		err := t.work()
		if t.stopping.Err() != nil {
			if err != nil && t.restored() == 1 {
				t.config.Note("key groups that were given up without a last commit, so that their latest work is done again", fmt.Errorf("key group %d: %w", t.number, err))
			}
			return
		}
		if errors.Is(err, kgo.ErrClientClosed) { // which is how a commit's timeout shows
			err = errSlowCommit
		}
		t.update(func() { t.failure, t.holdUp, t.outbox, t.progress, t.sendingSince = err, nil, nil, 0, time.Time{} })
		t.config.Note("faults after which a key group starts again from its last commit", fmt.Errorf("key group %d: %w", t.number, err))
		if errors.Is(err, engine.ErrIncompatible) { // the others have gone over to an edit, so the member is to leave
			signal(t.session.reloaded)
		}
		if time.Since(began) > time.Minute {
			waits.Reset()
		}
		if !pause(t.stopping, leastWait+waits.Next()) {
			return
		}
	}
}

func (t *task) work() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it panicked: %v", cause)
		}
	}()
	w, err := t.newWorker()
	if err != nil {
		return err
	}
	defer w.close()
	if err := w.open(); err != nil {
		return err
	}
	return w.run()
}

func (t *task) update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func (t *task) fault() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure == nil && !t.sendingSince.IsZero() && time.Since(t.sendingSince) > slowCommit {
		return errSlowCommit
	}
	if t.outbox != nil {
		return cmp.Or(t.failure, t.holdUp, t.outbox.fault())
	}
	return t.failure
}

func (t *task) restored() float64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress
}

// addOffsets adds those that the task has committed.
func (t *task) addOffsets(to offsets) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.positions {
		topic, partition := t.config.partitionOf(p.partition)
		to.set(topic, partition, p.next)
	}
	if t.stateStart >= 0 {
		to.set(t.config.stateTopic(), t.number, t.stateStart)
	}
}
