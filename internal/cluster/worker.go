package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// commitInterval is how soon input, parcels and results are committed. Watermarks and the rest can wait longer.
	commitInterval, watermarkInterval, lazyInterval = 100 * time.Millisecond, time.Second, 5 * time.Second
	// mostIdleBytes is how much the passing of time alone may add to the changes before they are committed.
	mostIdleBytes = 32 << 10
	// mostUncommitted bounds what is read and given between two commits.
	mostUncommitted = 8 << 20
	// probation is how long a worker must last before the fault of the one before it is forgotten.
	probation = 2 * time.Second
)

// worker is a task from one restore to the next fault. It goes on reading while a commit is under way.
type worker struct {
	*task
	// ctx ends with the worker.
	ctx    context.Context
	end    context.CancelFunc
	client *client
	// batchLimits has, by topic, the size of the largest batch that it takes.
	batchLimits sync.Map

	share   *stream.Share
	pending *outbox
	clock   timekeeper
	inputs  map[partitionID]*input
	// exchangeNext is the offset to read there, and sequence the number of the last output.
	exchangeNext, sequence int64
	// The room for a batch.
	records  []*kgo.Record
	messages []stream.Message
	batch    []stream.Input

	log stateLog
	// declared has the results' topics that are known to be in the ledger.
	declared         map[string]bool
	hasDeclaredQuery bool
	// committing hears the outcome of the commit that is under way, and is nil if there is none.
	committing         chan error
	openedAt, sealedAt time.Time
	// Since the last commit was sealed: whether the input or the exchange was read, and how many bytes.
	hasRead, hasReceived bool
	readBytes            int
	exchanged            int64
}

func (t *task) newWorker() (*worker, error) {
	w := &worker{task: t, inputs: map[partitionID]*input{}, declared: map[string]bool{}}
	var err error
	w.client, err = t.config.newClient(append(reading(), w.producing()...)...)
	if err != nil {
		return nil, err
	}
	w.ctx, w.end = context.WithCancel(t.life)
	context.AfterFunc(w.ctx, w.client.close)
	w.share = t.node.NewShare()
	return w, nil
}

func (w *worker) close() {
	w.end()
	w.client.close()
	w.share.Close()
}

// open fences any other owner of the key group, which also settles the transaction that it left, and then restores.
func (w *worker) open() error {
	if err := w.fence(); err != nil {
		return err
	}
	last, err := w.restore()
	if err != nil {
		return err
	}
	w.exchangeNext, w.sequence = last.exchangeNext, last.sequence
	w.pending = w.newOutbox(last)
	w.clock = newTimekeeper(w.share.Group, w.node.Split().Merges(), w.inputs, time.Now())
	if err := w.openExchange(); err != nil {
		return err
	}
	if err := w.openInputs(w.session.latest.Load(), last.positions); err != nil {
		return err
	}
	w.share.Report()
	w.update(func() { w.outbox, w.progress, w.positions = w.pending, 1, last.positions })
	w.openedAt, w.hasRead = time.Now(), true // the first commit shows at once whether it may write
	return nil
}

func (w *worker) run() (err error) {
	fetched := make(chan kgo.Fetches)
	go w.poll(fetched)
	ticks := time.NewTicker(commitInterval)
	defer ticks.Stop()
	for err == nil {
		wanted := fetched
		if w.isFull() || w.pending.isFull() {
			wanted = nil
		}
		select {
		case fetches := <-wanted:
			w.clock.noticeGap(time.Now())
			err = eachFetched(fetches, w.take)
			w.clock.follow(time.Now())
			w.holdBackLeaders()
		case <-w.surveyed:
			err = w.keepTime()
		case err = <-w.committing:
			w.committing = nil
			w.update(func() { w.sendingSince = time.Time{} })
		case now := <-ticks.C:
			w.clock.noticeGap(now)
			if w.committing == nil && w.isDue(now) {
				err = w.commit()
			}
		case <-w.stopping.Done():
			return w.finish()
		}
		if err == nil && w.committing == nil && w.isFull() {
			err = w.commit()
		}
	}
	return err
}

func (w *worker) poll(fetched chan<- kgo.Fetches) {
	for w.ctx.Err() == nil {
		select {
		case fetched <- w.client.PollFetches(w.ctx):
		case <-w.ctx.Done():
		}
	}
}

func (w *worker) keepTime() error {
	latest := w.session.latest.Load()
	if err := w.openInputs(latest, nil); err != nil {
		return err
	}
	if err := w.passGaps(latest); err != nil {
		return err
	}
	now := time.Now()
	w.clock.noticeGap(now)
	if err := w.keepPace(latest, now); err != nil {
		return err
	}
	if w.pending.isFull() {
		w.clock.stall(now)
	} else {
		w.clock.take(latest, now)
	}
	w.holdBackLeaders()
	w.share.Report()
	if w.committing == nil && now.Sub(w.openedAt) > probation {
		w.update(func() { w.failure = nil })
	}
	return nil
}

func (w *worker) isFull() bool { return w.readBytes+w.share.OutputBytes() >= mostUncommitted }

func (w *worker) isDue(now time.Time) bool {
	group, waited := w.share.Group, now.Sub(w.sealedAt)
	switch {
	case w.hasRead || w.share.HasOutputs() || w.pending.hasMoved():
		return true
	case group == nil:
		return false
	}
	return group.HasParcels() || group.HasWatermarks() && waited >= watermarkInterval ||
		w.hasReceived && waited >= lazyInterval || group.ChangedBytes() >= mostIdleBytes
}

// finish commits what has been read, lets the branches take what they can at once, and commits that they have.
func (w *worker) finish() error {
	if err := w.commitNow(); err != nil {
		return err
	}
	w.pending.drain(farewell / 3)
	if !w.pending.hasMoved() {
		return nil
	}
	return w.commitNow()
}

func (w *worker) commitNow() error {
	if err := w.awaitCommit(); err != nil {
		return err
	}
	if err := w.commit(); err != nil {
		return err
	}
	return w.awaitCommit()
}

func (w *worker) awaitCommit() error {
	if w.committing == nil {
		return w.ctx.Err()
	}
	select {
	case err := <-w.committing:
		w.committing = nil
		return err
	case <-w.ctx.Done():
		return w.ctx.Err()
	}
}
