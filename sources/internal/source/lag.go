package source

import (
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// MostPartitions is how many partitions a watermark waits for at one time.
const MostPartitions = 256

const (
	// LongDelivery is how long the chain may take over a batch before messages are taken to be piling up at the server.
	LongDelivery = time.Second
	// shortAbsence is how long a source that is away holds up even the nodes that others go on feeding.
	shortAbsence = 10 * time.Second
	// lagCheck is how often the reporter looks at a source that is not simply live.
	lagCheck = 50 * time.Millisecond

	// A hidden queue is taken to be empty once no message has come for as long as it took to connect, within these bounds.
	shortestQuiet, longestQuiet = 100 * time.Millisecond, time.Second
	// A busy stream is never quiet. Its queue is taken to be empty after this much waiting for messages, or this long in all.
	mostQueueWaiting, longestQueue = 5 * time.Second, time.Minute
)

// Lagger is a Conn that can tell what its source has waiting.
type Lagger interface {
	// Lag is called after each Read, and describes the messages that follow that batch.
	// A Read must return, if need be with no message, once it finds that it has caught up.
	Lag() Lag
}

// Lag is what a source has waiting. The zero value is nothing.
type Lag struct {
	// Behind is set if there are messages, or may be.
	Behind bool
	// Partitions are those that have the messages, if they can run ahead of each other.
	Partitions []Partition
}

// Partition is a file, a stream or a part of a topic. Its messages have its Topic and Path, and its ID as their position's Partition.
type Partition struct {
	ID          uint64
	Topic, Path string
}

// PartitionID returns the ID of the partition with this name.
func PartitionID(name string) uint64 { return uint64(stream.OriginOf(name)) }

// lagReporter tells the SQL nodes that a source feeds whether its silence means anything, and which partitions their watermarks must wait for.
type lagReporter struct {
	host     *Host
	settings *settings

	mu      sync.Mutex
	timer   *time.Timer
	isArmed bool
	stopped bool

	// whole is the partition of the messages that have no other, and stands for all while those are not known.
	whole Partition
	// awaySince is zero while the source is connected.
	awaySince time.Time
	// tells is set if the connection is a Lagger. lag is the source's as the nodes are to see it.
	tells bool
	lag   Lag
	queue hiddenQueue
	// deliveringSince is zero between batches.
	deliveringSince time.Time

	// The nodes in toldTo have been told these.
	toldTo                   *feeds
	toldCatchingUp, toldAway bool
	toldPartitions           []Partition
}

// hiddenQueue guesses when a server that does not say so has sent all that it had kept.
type hiddenQueue struct {
	// since is zero while the queue is taken to be empty.
	since, waitingSince time.Time
	quiet, waited       time.Duration
}

func (q *hiddenQueue) fill(now time.Time) { q.since, q.waitingSince, q.waited = now, now, 0 }

// check is for a moment at which the source is waiting for a message.
func (q *hiddenQueue) check(now time.Time) {
	wait := now.Sub(q.waitingSince)
	if wait >= q.quiet || q.waited+wait >= mostQueueWaiting || now.Sub(q.since) >= longestQueue {
		q.since = time.Time{}
	}
}

func newLagReporter(host *Host, s *settings) *lagReporter {
	r := &lagReporter{host: host, settings: s, whole: Partition{ID: PartitionID(host.place.ID)}, awaySince: time.Now()}
	r.timer = time.AfterFunc(lagCheck, r.check)
	r.timer.Stop()
	return r
}

// introduceOthers makes the nodes know of every source that feeds them, before the first of those sends its backlog.
func introduceOthers() {
	for key := range runners.Range {
		r := key.(*runner).lag
		r.mu.Lock()
		if r.toldTo == nil && r.host.wiring.Load().isLoaded() {
			r.tell(time.Now())
		}
		r.mu.Unlock()
	}
}

// change makes one, and passes it on.
func (r *lagReporter) change(change func(now time.Time)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	change(now)
	r.tell(now)
}

// setAway is for a connection that is missing or, with a client that mends it by itself, back.
func (r *lagReporter) setAway(away bool) {
	r.change(func(now time.Time) {
		switch {
		case !away:
			r.awaySince = time.Time{}
		case r.awaySince.IsZero():
			r.awaySince, r.lag = now, Lag{Behind: r.tells}
		}
	})
}

func (r *lagReporter) connected(conn Conn, took time.Duration) {
	r.change(func(now time.Time) {
		_, r.tells = conn.(Lagger)
		r.awaySince, r.lag, r.deliveringSince = time.Time{}, Lag{Behind: r.tells}, time.Time{}
		r.queue = hiddenQueue{quiet: min(max(took, shortestQuiet), longestQuiet)}
		if r.settings.queues {
			r.queue.fill(now)
		}
	})
}

func (r *lagReporter) finished() {
	r.change(func(time.Time) {
		r.awaySince, r.deliveringSince = time.Time{}, time.Time{}
		r.lag, r.queue = Lag{}, hiddenQueue{}
	})
}

// beforeBatch is given what follows the batch. Until it has been delivered, its own partitions are waiting too.
func (r *lagReporter) beforeBatch(entries []entry, rest Lag) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if !r.queue.since.IsZero() {
		r.queue.check(now)
		r.queue.waited += now.Sub(r.queue.waitingSince)
	}
	r.deliveringSince = now
	r.lag.Behind = r.lag.Behind || rest.Behind
	r.lag.Partitions = append(r.lag.Partitions[:0], rest.Partitions...)
	for i := len(entries) - 1; i >= 0 && len(r.lag.Partitions) < 2*MostPartitions; i-- {
		e := &entries[i]
		id := e.Position.Partition
		isNew := id != 0 && (i == len(entries)-1 || id != entries[i+1].Position.Partition)
		if isNew && !slices.ContainsFunc(r.lag.Partitions, func(p Partition) bool { return p.ID == id }) {
			r.lag.Partitions = append(r.lag.Partitions, Partition{id, e.Topic, e.path})
		}
	}
	r.tell(now)
}

func (r *lagReporter) afterBatch(rest Lag) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	wasLong := now.Sub(r.deliveringSince) >= LongDelivery
	r.deliveringSince, r.queue.waitingSince = time.Time{}, now
	if wasLong && r.settings.queues {
		r.queue.fill(now)
	}
	r.lag.Behind = rest.Behind || r.tells && (wasLong || !r.awaySince.IsZero())
	r.lag.Partitions = append(r.lag.Partitions[:0], rest.Partitions...)
	r.tell(now)
}

func (r *lagReporter) check() {
	r.change(func(now time.Time) {
		r.isArmed = false
		switch {
		case r.deliveringSince.IsZero():
			r.queue.check(now)
		case now.Sub(r.deliveringSince) >= LongDelivery:
			r.lag.Behind = true
		}
	})
}

// state returns what the nodes are to know.
func (r *lagReporter) state(now time.Time) (catchingUp, away bool, partitions []Partition) {
	switch {
	case r.awaySince.IsZero():
		catchingUp, partitions = r.lag.Behind || !r.queue.since.IsZero(), r.lag.Partitions
	case now.Sub(r.awaySince) < shortAbsence:
		catchingUp = true
	default:
		return false, true, nil
	}
	switch {
	case catchingUp && len(partitions) == 0:
		partitions = []Partition{r.whole}
	case !catchingUp && len(partitions) == 1 && len(r.toldPartitions) == 0:
		partitions = nil // one has nothing to wait for
	}
	return catchingUp, false, partitions
}

// tell brings the nodes up to date.
func (r *lagReporter) tell(now time.Time) {
	if r.stopped {
		return
	}
	catchingUp, away, partitions := r.state(now)
	fed := r.host.fed()
	if !fed.sameAs(r.toldTo) || catchingUp != r.toldCatchingUp || away != r.toldAway || !sameSet(partitions, r.toldPartitions) {
		r.forgetAllBut(fed)
		r.toldTo, r.toldCatchingUp, r.toldAway = fed, catchingUp, away
		r.toldPartitions = append(r.toldPartitions[:0], partitions...)
		for _, b := range fed.bindings {
			b.Job.SetSourceState(r, engine.SourceState{CatchingUp: catchingUp, Away: away, Waiting: r.waitingFor(fed.routes[b])})
		}
	}
	// The timer also finds the nodes that an edit adds or takes away meanwhile.
	if !r.isArmed && (catchingUp || away || !r.deliveringSince.IsZero()) {
		r.isArmed = true
		r.timer.Reset(r.untilCheck())
	}
}

func (r *lagReporter) untilCheck() time.Duration {
	if r.queue.since.IsZero() || !r.awaySince.IsZero() {
		return LongDelivery / 2
	}
	return lagCheck
}

func sameSet(a, b []Partition) bool {
	return len(a) == len(b) && (slices.Equal(a, b) || !slices.ContainsFunc(a, func(p Partition) bool { return !slices.Contains(b, p) }))
}

// waitingFor returns those of the told partitions whose messages take one of the routes.
func (r *lagReporter) waitingFor(routes []*route) (ids []uint64) {
	for _, p := range r.toldPartitions {
		if p == r.whole || slices.ContainsFunc(routes, func(to *route) bool { return r.settings.sends(to, p.Topic, p.Path) }) {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

func (r *lagReporter) forgetAllBut(kept *feeds) {
	if r.toldTo == nil {
		return
	}
	for _, b := range r.toldTo.bindings {
		if !kept.has(b.Job) {
			b.Job.ForgetSource(r)
		}
	}
}

func (r *lagReporter) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	r.timer.Stop()
	r.forgetAllBut(&feeds{})
	r.toldTo = nil
}
