package chaintest

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host"
)

const (
	// maxEvents is the most that one step may cause.
	maxEvents = 100_000
	maxLogged = 10

	// reasonFailed is that of a failure at a node which gives no reason.
	reasonFailed = "failed"
	// reasonUnrouted is that of a message which no endpoint takes.
	reasonUnrouted = "unrouted"
)

// event is a row that came out, or a message that was rejected.
type event struct {
	verb string
	at   address
	from string
	time time.Time

	row      []byte
	kind     string
	metadata map[string]string

	reason, cause string
}

func (e event) path() path { return path{e.at, e.from, e.verb} }

// recorder collects what the chains give out, and is their logger.
type recorder struct {
	mutex      sync.Mutex
	events     []event
	overflowed bool
	log        []string
	// kept has the ids of the results that have failed and are kept. Their later attempts are not news.
	kept map[keptMessage][]string
}

type keptMessage struct{ node, data string }

func newRecorder() *recorder { return &recorder{kept: map[keptMessage][]string{}} }

func (r *recorder) outcomes() host.Outcomes {
	return host.Outcomes{Result: r.result, Failure: r.failure, Kept: r.keptFailure}
}

func (r *recorder) result(at types.RuleContext, message types.RuleMsg) {
	if !hasStandIn(at.Self().Type()) { // which has recorded its input
		r.output(at, message)
	}
}

// output records each row of a message at a node.
func (r *recorder) output(at types.RuleContext, message types.RuleMsg) {
	e := event{verb: verbOut, at: addressOf(at), kind: message.Type, metadata: message.Metadata.Values()}
	if from := at.From(); from != nil {
		e.from = from.GetNodeId().Id
	}
	for _, row := range (&payload{bytes: []byte(message.GetData())}).rows() {
		e.row = row
		r.add(e)
	}
}

func (r *recorder) failure(f host.Failure) {
	r.mutex.Lock()
	isDeadLetter := len(r.kept[keptMessage{f.Node, f.Data}]) > 0 && f.Chain == "" // as a stop reports it
	r.mutex.Unlock()
	if !isDeadLetter {
		r.reject(f)
	}
}

func (r *recorder) keptFailure(f host.Failure) {
	r.mutex.Lock()
	key := keptMessage{f.Node, f.Data}
	isRepeat := slices.Contains(r.kept[key], f.ResultID)
	if !isRepeat {
		r.kept[key] = append(r.kept[key], f.ResultID)
	}
	r.mutex.Unlock()
	if !isRepeat {
		r.reject(f)
	}
}

func (r *recorder) reject(f host.Failure) {
	r.add(event{verb: verbReject, at: address{f.Chain, f.Node}, reason: cmp.Or(f.Reason, reasonFailed), cause: f.Error})
}

func (r *recorder) add(e event) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.events) == maxEvents {
		r.overflowed = true
		return
	}
	e.time = time.Now()
	r.events = append(r.events, e)
}

// take returns the events since the last call. Those of one moment are sorted by path, since nodes' timers fire in any order.
func (r *recorder) take() ([]event, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.overflowed {
		return nil, fmt.Errorf("this line gives over %d rows", maxEvents)
	}
	events := r.events
	r.events = nil
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(a.time.Compare(b.time), cmp.Compare(a.at.String(), b.at.String()), cmp.Compare(a.from, b.from), cmp.Compare(a.verb, b.verb))
	})
	return events, nil
}

// logged returns the first warnings, which often explain a difference.
func (r *recorder) logged() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Sorted(slices.Values(r.log))
}

func (r *recorder) Warnf(format string, args ...any) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.log) < maxLogged {
		r.log = append(r.log, fmt.Sprintf(format, args...))
	}
}

func (r *recorder) Errorf(format string, args ...any) { r.Warnf(format, args...) }

func (*recorder) Debugf(string, ...any) {}
func (*recorder) Infof(string, ...any)  {}
func (*recorder) Printf(string, ...any) {}
