package streamdecode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/streamdecode/internal/payload"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/stream"
)

// limiter is the rate limit. It has a timer only while it keeps something, and a goroutine only while it sends.
type limiter struct {
	*ledger
	stages *stages
	outlet *outlet

	interval time.Duration
	// A key comes from the template, or from the field at keyPath.
	template   *naming.Template
	keyPath    []string
	mergeField string
	maxKeys    int
	maxBytes   int64

	stopped atomic.Bool
	// turn is full while an interval's messages are being sent. The next interval lasts until it is empty.
	turn chan struct{}

	mu    sync.Mutex
	shelf shelf
	timer *time.Timer
	// ended counts the intervals, which tells a timer that a flush came before it.
	ended int
}

var readsPayload = regexp.MustCompile(`\$\{(?:[^}]*[^\w.'"}])?(?:msg|data)\b`)

// newLimiter returns nil if there is no interval.
func newLimiter(c *config, s *stages, o *outlet) (*limiter, error) {
	if c.Interval == "" {
		return nil, nil
	}
	interval, err := time.ParseDuration(c.Interval)
	if err != nil || interval <= 0 {
		return nil, fmt.Errorf("interval is %q, and must be a positive duration such as 1s", c.Interval)
	}
	l := &limiter{
		ledger: s.ledger, stages: s, outlet: o, turn: make(chan struct{}, 1),
		interval: interval, mergeField: c.MergeField, maxKeys: c.MaxKeys, maxBytes: c.MaxStateBytes,
	}
	switch path, isField := naming.Field(c.Key); {
	case isField:
		l.keyPath = strings.Split(path, ".")
	case readsPayload.MatchString(c.Key):
		return nil, fmt.Errorf("key is %s, but a key that reads the payload must be just one field, such as ${msg.device}", c.Key)
	case c.Key != "":
		l.template, err = naming.ParseTemplate("key", c.Key)
	}
	return l, err
}

// keepsRows is true when a slot depends on the payload, which must then be decoded as it comes.
func (l *limiter) keepsRows() bool { return l.keyPath != nil || l.mergeField != "" }

// take keeps all of a message or none of it.
func (l *limiter) take(ctx types.RuleContext, msg types.RuleMsg) *rejection {
	var at slot
	if l.template != nil {
		var err error
		at.key, err = l.template.Expand(ctx, msg)
		if err != nil || at.key == "" {
			return l.reject(stageRateLimit, engine.ReasonMalformed, fmt.Errorf("the message has no key: %w", cmp.Or(err, errNoMetadata)))
		}
	}
	from := msg
	from.Metadata = msg.Metadata.Copy()
	var refused *rejection
	if l.keepsRows() {
		refused = l.takeRows(at, from)
	} else {
		refused = l.keep(1, newKept(at, msg.GetBytes(), from))
	}
	if l.stopped.Load() {
		l.flush()
	}
	return refused
}

var (
	errNoMetadata = errors.New("its metadata lacks what key names; a field of the payload is written as in ${msg.device}")
	errNoField    = errors.New("they lack the field that key or mergeField names, and so take each other's place")
	errNotObject  = errors.New("the payload has a row that is not an object, and so has no fields")
)

func (l *limiter) takeRows(at slot, from types.RuleMsg) *rejection {
	r, refused := l.stages.decode(from.GetBytes())
	if refused == nil && l.mergeField == "" { // only the merged row has to fit the schema
		r, refused = l.stages.conform(r)
	}
	if refused != nil {
		return refused
	}
	from = r.onto(from)
	var latest shelf
	rows := 0
	for row := range r.rows.Rows() {
		if !row.IsObject() {
			return l.reject(stageRateLimit, engine.ReasonMalformed, errNotObject)
		}
		rows++
		latest.put(newKept(l.slotOf(row, at), row, from))
		if !l.hasRoom(len(latest.bySlot), latest.bytes) {
			return l.rejectAsFull()
		}
	}
	refused = l.keep(rows, latest.oldestFirst()...)
	if refused == nil {
		l.outlet.sendRejectedRows(r, from, stream.Position{})
	}
	return refused
}

func (l *limiter) slotOf(row payload.Value, at slot) slot {
	if l.keyPath != nil {
		at.key = l.field(row, l.keyPath...)
	}
	if l.mergeField != "" {
		at.mergeValue = l.field(row, l.mergeField)
	}
	return at
}

// field is one key for all the rows in which it is NULL, as in GROUP BY.
func (l *limiter) field(row payload.Value, path ...string) string {
	value := row.Get(path...)
	if value.IsNull() {
		l.note("rows with no key", 1, errNoField)
		return ""
	}
	return value.Text()
}

// hasRoom is always true of one message, which may be of any size.
func (l *limiter) hasRoom(slots int, bytes int64) bool {
	return slots <= 1 || slots <= l.maxKeys && bytes <= l.maxBytes
}

func (l *limiter) rejectAsFull() *rejection {
	return l.reject(stageRateLimit, engine.ReasonStateFull,
		fmt.Errorf("the interval has no room for the message within maxKeys (%d) and maxStateBytes (%d)", l.maxKeys, l.maxBytes))
}

// keep shelves what is left of so many messages or rows.
func (l *limiter) keep(given int, arrivals ...*kept) *rejection {
	l.mu.Lock()
	defer l.mu.Unlock()
	slots, size := l.shelf.sizeWith(arrivals)
	if !l.hasRoom(slots, size) {
		return l.rejectAsFull()
	}
	added := slots - len(l.shelf.bySlot)
	l.count(stageRateLimit, tally{held: added, superseded: given - added})
	for _, k := range arrivals {
		k.data = bytes.Clone(k.data) // an endpoint may reuse its buffer
		l.shelf.put(k)
	}
	if current := l.ended; l.timer == nil && slots > 0 {
		l.timer = time.AfterFunc(l.interval, func() { l.release(current) })
	}
	return nil
}

// byFlush stands for whichever interval is open.
const byFlush = -1

func (l *limiter) flush() {
	l.outlet.flushes.Add(1)
	defer l.outlet.flushes.Add(-1)
	l.release(byFlush)
}

// release sends what an interval has kept, after all that earlier ones did.
func (l *limiter) release(interval int) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	l.outlet.sendInOrder(l.messages(l.endInterval(interval), interval == byFlush))
}

func (l *limiter) endInterval(interval int) []*kept {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.timer == nil || interval != byFlush && interval != l.ended {
		return nil
	}
	l.timer.Stop()
	due := l.shelf.oldestFirst()
	l.timer, l.shelf, l.ended = nil, shelf{}, l.ended+1
	l.count(stageRateLimit, tally{held: -len(due), out: len(due)})
	return due
}
