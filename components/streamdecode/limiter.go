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
	"github.com/weirsql/weir/internal/rulehost"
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

	// folder is found once the whole chain has loaded.
	folder func() stateFolder

	mu sync.Mutex
	holdings
	// file is nil if they are in memory only, which is not known until isOpened is set.
	file     *keptFile
	isOpened bool
	// isStalled is set while an outage has left some that are due, and nothing is sending them.
	isStalled bool
	// origin is that of the intervals which this instance ends.
	origin stream.Origin
	timer  *time.Timer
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
		folder: sync.OnceValue(func() stateFolder { return keptFolder(s.place) }),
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

// form is a row or a part when a slot depends on the payload, which must then be decoded as it comes.
func (l *limiter) form() keptForm {
	switch {
	case l.mergeField != "":
		return keptPart
	case l.keyPath != nil:
		return keptRow
	}
	return keptPayload
}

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
	if position := rulehost.PositionOf(ctx); l.form() == keptPayload {
		refused = l.keep(position, 1, newKept(at, keptPayload, msg.GetBytes(), from))
	} else {
		refused = l.takeRows(at, from, position)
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

func (l *limiter) takeRows(at slot, from types.RuleMsg, position stream.Position) *rejection {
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
		latest.put(newKept(l.slotOf(row, at), l.form(), row, from))
		if !l.hasRoom(len(latest.bySlot), latest.bytes) {
			return l.rejectAsFull()
		}
	}
	refused = l.keep(position, rows, latest.oldestFirst()...)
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

// keep shelves what is left of so many messages or rows, which came at a position. The file has them before it returns.
func (l *limiter) keep(position stream.Position, given int, arrivals ...*kept) *rejection {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.open(); err != nil {
		return l.reject(stageRateLimit, stream.ReasonStorage, err)
	}
	if l.file == nil {
		position = stream.Position{}
	}
	position.Recalled = false // a node behind this one may want it
	if l.marks.IsRepeat(position) {
		l.count(stageRateLimit, tally{superseded: given})
		return nil
	}
	if len(l.due) >= mostDue {
		return l.reject(stageRateLimit, stream.ReasonOverloaded, errBacklogged)
	}
	slots, size := l.shelf.sizeWith(arrivals)
	if !l.hasRoom(slots, size) {
		return l.rejectAsFull()
	}
	c := &change{kind: shelved, kept: arrivals, at: position}
	if err := l.file.append(c, &l.holdings); err != nil {
		return l.reject(stageRateLimit, stream.ReasonStorage, l.outage("saved", err))
	}
	added := slots - len(l.shelf.bySlot)
	l.count(stageRateLimit, tally{held: added, superseded: given - added})
	for _, k := range arrivals {
		k.data = bytes.Clone(k.data) // an endpoint may reuse its buffer
	}
	l.apply(c)
	if current := l.ended; l.timer == nil && slots > 0 {
		l.timer = time.AfterFunc(l.interval, func() { l.release(current) })
	}
	return nil
}
