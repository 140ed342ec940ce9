package sink

import (
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/internal/stream"
)

const (
	// longestPause is that between the attempts of a message that no backlog holds.
	longestPause = time.Second
	// reloadGap covers the time from a node's Destroy until RuleGo has put its successor in place.
	reloadGap = 500 * time.Millisecond
)

// Serial names a message with no ID for as long as a node tries to write it.
// The messages of one Series are written in the order of their numbers, so a Writer need only remember the highest.
type Serial struct {
	Series string
	Number int64
}

// series gives out serials. Its lock is held until the messages are written or given up.
type series struct {
	sync.Mutex
	last Serial
}

// abandonment is the last time that a message was given up on.
type abandonment struct {
	at    time.Time
	cause error
}

// deliver makes one attempt if the sender will send the messages again, and otherwise waits out an outage.
// The end of abandoned, which may be nil, ends that wait.
func (n *node[C]) deliver(r *request, senderRetries bool, abandoned <-chan struct{}) (outcome, error) {
	if n.kind.Serials && slices.ContainsFunc(r.messages, lacksID) {
		n.series.Lock()
		defer n.series.Unlock()
		r.serial = n.series.last
		n.series.last.Number += int64(len(r.messages))
		return n.retry(r, abandoned)
	}
	if senderRetries {
		return n.current().write(r)
	}
	return n.retry(r, abandoned)
}

func lacksID(m stream.Message) bool {
	if m.Position.Known() {
		return false
	}
	id, _ := m.Meta(stream.KeyResultID)
	return id == ""
}

// retry returns once messages are written, the chain has stopped, or the sender has gone.
func (n *node[C]) retry(r *request, abandoned <-chan struct{}) (outcome, error) {
	target := n.current()
	isOver := func() bool {
		return hasEnded(abandoned) || hasEnded(n.stopping) || target.life.Err() != nil && target == n.current()
	}
	// Or else a stop would wait for an attempt at each message in line.
	if last := n.abandonment.Load(); last != nil && time.Since(last.at) < longestPause && isOver() {
		return outcome{}, last.cause
	}
	pauses := stream.Backoff{Longest: longestPause}
	for {
		done, err := target.write(r)
		if err == nil || done.taken > 0 || isSetupError(err) {
			return done, err
		}
		target.setOutage(err)
		n.log.Note("writes that failed, and are tried again", 1, err)
		select {
		case <-time.After(pauses.Next()):
		case <-target.life.Done():
			time.Sleep(reloadGap)
		case <-n.stopping:
		case <-abandoned:
		}
		if isOver() {
			n.abandonment.Store(&abandonment{time.Now(), err})
			return done, err
		}
		target = n.current()
	}
}

func hasEnded(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// StopRetrying implements [rulehost.Sink].
func (n *node[C]) StopRetrying() { n.stopRetrying() }

// current returns the node that a reload has put in this one's place, so that a waiting message goes where the chain now says.
func (n *node[C]) current() *node[C] {
	if n.life.Err() == nil {
		return n
	}
	if successor, ok := n.place.Occupant().(*node[C]); ok {
		return successor
	}
	return n
}
