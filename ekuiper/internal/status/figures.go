// Package status gives the figures of a rule's chains under the names of eKuiper's operators and metrics.
package status

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/components/metrics"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/secret"
)

// Figures are those of one run of a rule, and outlast it. They are safe for concurrent use.
type Figures struct {
	plan   *translate.Translation
	layout *layout
	// mayEnd is set if each stream is of a type that can run out.
	mayEnd bool

	mu sync.Mutex
	// rows have one for each step.
	rows []row
	// taken counts the rows and results of the query at the last sample, and activeAt is when that last changed.
	taken    int64
	activeAt time.Time
	usage    usage
	// failures has the latest of each node, by its id.
	failures map[string]exception
}

type exception struct {
	text string
	at   time.Time
}

// row is a step's figures, with the times at which they were seen to change.
type row struct {
	reading
	invokedAt, connectedAt, disconnectedAt time.Time
	lastException                          exception
	disconnection                          string
	attempt                                attempt
}

// New returns the figures of a rule that is about to run.
func New(rule catalog.Rule, plan *translate.Translation, c *catalog.Catalog) *Figures {
	l := layOut(rule, plan, c)
	isEndless := func(s translate.Source) bool { return !s.IsTable && s.Type != "file" && s.Type != "simulator" }
	return &Figures{plan: plan, layout: l, rows: make([]row, len(l.steps)), failures: map[string]exception{}, mayEnd: !slices.ContainsFunc(plan.Sources, isEndless)}
}

// Topology returns the rule's steps.
func (f *Figures) Topology() Topology { return f.layout.Topology }

// ScanTables returns the names of those that the rule joins.
func (f *Figures) ScanTables() []string { return f.layout.scanTables }

// HasWindow reports whether the query has one.
func (f *Figures) HasWindow() bool { return f.layout.hasWindow }

// Projection returns the name of the step that gives the query's results, as traces have it.
func (f *Figures) Projection() string { return fmt.Sprintf("%d_project", f.layout.count) }

// NoteFailure keeps the text of a message that a node of the rule has failed.
func (f *Figures) NoteFailure(node, text string, now time.Time) {
	const longest = 1 << 10
	start, _ := secret.Start(text, longest)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.failures[node] = exception{start, now}
}

// Query returns the rule's chain and its SQL node. The node is nil if that does not run.
func (f *Figures) Query(pool types.RuleEnginePool) (types.RuleEngine, *rulehost.Binding) {
	running, runs := pool.Get(f.plan.Chain.ID)
	if !runs {
		return nil, nil
	}
	return running, find(rulehost.BindingsIn(rulehost.RootOf(running)), f.plan.Query, func(b *rulehost.Binding) string { return b.ID })
}

// Sample notes whether the query has been at work, which is cheap, and reports whether all of the rule's input has ended and been dealt with.
func (f *Figures) Sample(pool types.RuleEnginePool, now time.Time) (isDone bool) {
	_, binding := f.Query(pool)
	if binding == nil {
		return false
	}
	query, effort := binding.Metrics(), binding.Job.Effort()
	f.mu.Lock()
	isIdle := f.sample(query, now)
	f.usage.sample(effort.Total, now)
	f.mu.Unlock()
	if !f.mayEnd || !isIdle || query.QueueDepth > 0 {
		return false
	}
	return !slices.ContainsFunc(f.plan.Sources, func(s translate.Source) bool { return !s.IsTable && !sourceOf(pool, s).Finished })
}

func (f *Figures) sample(query metrics.Node, now time.Time) (isIdle bool) {
	isIdle = f.taken == query.In+query.Out
	if !isIdle {
		f.taken, f.activeAt = query.In+query.Out, now
	}
	return isIdle
}

func sourceOf(pool types.RuleEnginePool, s translate.Source) metrics.Source {
	reader, runs := pool.Get(s.Reader)
	if !runs {
		return metrics.Source{}
	}
	return find(weir.Sources(reader), s.Endpoint, func(s metrics.Source) string { return s.ID })
}

// Update reads all the figures, if the rule's chain runs.
func (f *Figures) Update(pool types.RuleEnginePool, now time.Time) {
	running, binding := f.Query(pool)
	if binding == nil {
		return
	}
	query := binding.Metrics()
	readings := read(f.layout.steps, pool, running, query, binding.Job.Effort().Latest)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sample(query, now)
	for i, next := range readings {
		f.rows[i].update(next, f.failures[next.node], f.activeAt, now)
	}
}

func (r *row) update(next reading, failure exception, activeAt, now time.Time) {
	if activeAt.IsZero() {
		activeAt = now
	}
	r.attempt.show(&next)
	if next.in != r.in {
		r.invokedAt = activeAt
	}
	if next.exceptions > r.exceptions {
		r.lastException = exception{secret.Hide(next.cause), now}
		if failure.text != "" {
			r.lastException = failure
		}
	}
	if next.connection == connected && r.connection != connected {
		r.connectedAt = now
	}
	if next.connection == disconnected && r.connection != disconnected {
		r.disconnectedAt = now
	}
	if next.connection == disconnected {
		r.disconnection = secret.Hide(next.cause)
	}
	r.reading = next
}

// Metric is one member of a rule's status.
type Metric struct {
	Name  string
	Value any
}

// Millis returns a time as eKuiper's API does, with 0 for none.
func Millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Metrics returns the figures as they were at the last Update, in eKuiper's order.
func (f *Figures) Metrics() (all []Metric) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.layout.steps {
		r := f.rows[i]
		own := []Metric{
			{"records_in_total", r.in}, {"records_out_total", r.out}, {"messages_processed_total", r.in},
			{"process_latency_us", RoundUp(r.latency, time.Microsecond)}, {"buffer_length", r.waiting}, {"last_invocation", Millis(r.invokedAt)},
			{"exceptions_total", r.exceptions}, {"last_exception", r.lastException.text}, {"last_exception_time", Millis(r.lastException.at)},
		}
		if s.role == reads || s.role == writes {
			own = append(own, []Metric{
				{"connection_status", r.connection}, {"connection_last_connected_time", Millis(r.connectedAt)},
				{"connection_last_disconnected_time", Millis(r.disconnectedAt)}, {"connection_last_disconnected_message", r.disconnection},
				{"connection_last_try_time", max(Millis(r.connectedAt), Millis(r.disconnectedAt))},
			}...)
		}
		for _, m := range own {
			all = append(all, Metric{s.name + "_0_" + m.Name, m.Value})
		}
	}
	return all
}

// LastException returns the latest of any step, and how many that step has had.
func (f *Figures) LastException() (text string, total int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	latest := slices.MaxFunc(f.rows, func(a, b row) int { return a.lastException.at.Compare(b.lastException.at) })
	return latest.lastException.text, latest.exceptions
}

// Connection is that of one source or sink.
type Connection struct {
	// Step is its name in the topology, and Type eKuiper's for the connector.
	Step, Type string
	// Fault is empty unless it is away.
	Fault       string
	IsConnected bool
}

// Connections returns those of the rule's sources and sinks, as they were at the last Update.
func (f *Figures) Connections() (all []Connection) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, s := range f.layout.steps {
		c := Connection{Step: s.name, Type: s.source.Type + s.action.Type, IsConnected: f.rows[i].connection == connected}
		if f.rows[i].connection == disconnected {
			c.Fault = f.rows[i].disconnection
		}
		if s.role == reads || s.role == writes {
			all = append(all, c)
		}
	}
	return all
}
