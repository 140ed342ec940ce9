// Package trace makes traces of what a rule's query does with each message, from the tap of its SQL node.
package trace

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/weirsql/weir/internal/stream"
)

// It keeps the latest traces of all rules, up to both of these.
const mostTraces, mostBytes = 2048, 4 << 20

// mostChildren is how many spans one trace has beneath its root. The rest of a large message is left out.
const mostChildren = 32

const noParent = "0000000000000000"

// Span has eKuiper's shape.
type Span struct {
	Name               string
	TraceID            string
	SpanID             string
	ParentSpanID       string
	Attribute          map[string]string
	Links              []struct{}
	StartTime, EndTime time.Time
	RuleID             string
	ChildSpan          []Span
}

func (s *Span) size() int {
	const overhead = 400
	size := overhead + len(s.Attribute["data"]) + len(s.Attribute["error"])
	for _, child := range s.ChildSpan {
		size += child.size()
	}
	return size
}

// Target is a rule to trace.
type Target struct {
	Rule string
	// Source names the root span of a row whose stream the query is not told, and Query the spans of its outcomes.
	Source, Query string
	// IsWindowed is set if a result comes of many rows. It then has a trace of its own.
	IsWindowed bool
	// NeedsParent leaves out the messages that carry no trace context.
	NeedsParent bool
	// Job returns that of the rule's SQL node, or nil once the rule has stopped, which ends the tracing.
	Job func() *stream.Job
}

// Tracer is safe for concurrent use.
type Tracer struct {
	// OnError hears why spans could not be sent to the collector.
	OnError func(error)

	watching sync.WaitGroup
	mu       sync.Mutex
	watchers map[string]*watcher
	// traces are oldest first.
	traces    []*Span
	bytes     int
	collector *collector
}

type watcher struct {
	Target
	stop context.CancelFunc
	// open is the trace of the latest message, or nil if that is not traced.
	open *Span
}

// Start traces a rule from now on, in place of any earlier tracing of it.
func (t *Tracer) Start(target Target) {
	job := target.Job()
	if job == nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{Target: target, stop: stop}
	atOnce, cancel := context.WithCancel(ctx)
	cancel()
	next := job.Watch(atOnce, stream.FromNow).Next
	t.mu.Lock()
	defer t.mu.Unlock()
	if former := t.watchers[w.Rule]; former != nil {
		former.stop()
	}
	if t.watchers == nil {
		t.watchers = map[string]*watcher{}
	}
	t.watchers[w.Rule] = w
	t.watching.Go(func() { t.watch(ctx, w, job, next) })
}

func (t *Tracer) watch(ctx context.Context, w *watcher, job *stream.Job, next int64) {
	for job != nil && ctx.Err() == nil {
		briefly, cancel := context.WithTimeout(ctx, time.Second)
		tapped := job.Watch(briefly, next)
		cancel()
		t.send(ctx, t.record(w, tapped))
		next = tapped.Next
		if now := w.Job(); now != job {
			job, next = now, 0
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watchers[w.Rule] == w {
		delete(t.watchers, w.Rule)
	}
}

// record returns the new spans, each without its children.
func (t *Tracer) record(w *watcher, tapped stream.Tapped) (added []Span) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, e := range tapped.Events {
		span := w.spanOf(e)
		// Once the tap has left events out, an outcome may be of a message that it did not show.
		isApart := e.Kind == stream.ResultOut && w.IsWindowed || e.Kind != stream.RowIn && tapped.Dropped > 0
		switch {
		case e.Opens || isApart:
			hasParent := span.continueFrom(e.TraceParent)
			if e.Opens {
				w.open = nil
			}
			if w.NeedsParent && !hasParent {
				continue
			}
			if e.Opens {
				w.open = &span
			}
			t.traces = append(t.traces, &span)
		case w.open != nil && len(w.open.ChildSpan) < mostChildren && slices.Contains(t.traces, w.open):
			span.TraceID, span.ParentSpanID = w.open.TraceID, w.open.SpanID
			w.open.ChildSpan = append(w.open.ChildSpan, span)
		default:
			continue
		}
		added = append(added, span)
		t.bytes += span.size()
	}
	for len(t.traces) > mostTraces || t.bytes > mostBytes {
		t.bytes -= t.traces[0].size()
		t.traces[0] = nil
		t.traces = t.traces[1:]
	}
	return added
}

func (w *watcher) spanOf(e stream.Event) Span {
	span := Span{
		Name: w.Query, SpanID: randomHex(8), RuleID: w.Rule, StartTime: e.Time, EndTime: e.Time,
		Attribute: map[string]string{"rule": w.Rule, "data": e.Data}, ChildSpan: []Span{},
	}
	switch {
	case e.Kind == stream.RowRejected:
		span.Attribute["error"] = e.Error
	case e.Kind == stream.RowIn && e.Stream != "":
		span.Name = e.Stream
	case e.Kind == stream.RowIn:
		span.Name = w.Source
	}
	return span
}

var traceParent = regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}$`)

// continueFrom makes a span the root of a trace: that of a W3C trace context, if it is valid, or else a new one.
func (s *Span) continueFrom(context string) (hasParent bool) {
	s.TraceID, s.ParentSpanID = randomHex(16), noParent
	match := traceParent.FindStringSubmatch(context)
	if match != nil {
		s.TraceID, s.ParentSpanID = match[1], match[2]
	}
	return match != nil
}

func randomHex(length int) string {
	id := make([]byte, length)
	_, _ = rand.Read(id) // which never fails
	return hex.EncodeToString(id)
}

// Stop ends the tracing of a rule. Its traces stay.
func (t *Tracer) Stop(rule string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if w := t.watchers[rule]; w != nil {
		w.stop()
		delete(t.watchers, rule)
	}
}

// Close ends all tracing.
func (t *Tracer) Close() {
	t.mu.Lock()
	for _, w := range t.watchers {
		w.stop()
	}
	t.mu.Unlock()
	t.watching.Wait()
}

// IsOn reports whether a rule is being traced.
func (t *Tracer) IsOn(rule string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.watchers[rule] != nil
}

// IDs returns those of a rule's traces, the latest first. A limit of 0 is none.
func (t *Tracer) IDs(rule string, limit int) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	ids := []string{}
	for _, root := range slices.Backward(t.traces) {
		if root.RuleID == rule && (limit <= 0 || len(ids) < limit) {
			ids = append(ids, root.TraceID)
		}
	}
	return ids
}

// Trace returns the root of one.
func (t *Tracer) Trace(id string) (root Span, exists bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, root := range slices.Backward(t.traces) {
		if root.TraceID == id {
			return *root, true
		}
	}
	return root, false
}
