package stream

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/engine"
)

// simNode is a query and the nodes that its results go to. A name that is no node's is a sink's.
// $RUN in the query is the number of the process, so that each start is an edit.
type simNode struct {
	name, sql string
	next      []string
}

// simChain is upstream first. The source feeds its entries.
type simChain struct {
	entries []string
	nodes   []simNode
}

// process is one run of a chain, from its start to a stop or a crash.
type process struct {
	world  *world
	disk   *simDisk
	stages map[string]*simStage
	// ended is closed once the process has died or is to stop. dead needs the world's lock.
	ended chan struct{}
	dead  bool
}

// simStage is a node's job, and that job's [Chain].
type simStage struct {
	simNode
	process *process
	job     *Job
	config  *Config
}

// start opens every job, and fails if the disk is too full for that.
func (p *process) start() error {
	w := p.world
	w.runs++
	for _, n := range w.chain.nodes {
		program, err := simProgram([]byte(strings.ReplaceAll(n.sql, "$RUN", strconv.Itoa(w.runs))))
		must(err)
		s := &simStage{simNode: n, process: p, job: NewJob()}
		s.config = &Config{
			Program: program, Compile: simProgram, Budget: NewBudget(0), Chain: s,
			QueueSize: 2, MaxBacklogBytes: w.maxBacklogBytes, DeliveryTimeout: time.Minute,
			Storage: Storage{Disk: p.disk, Path: "/" + n.name, Durability: w.durability, Interval: time.Second},
			Warn:    func(line string) { w.logf("%s: %s", n.name, line) },
		}
		p.stages[n.name] = s
	}
	for _, n := range slices.Backward(w.chain.nodes) {
		s := p.stages[n.name]
		if err := s.job.Install(s.config); err != nil {
			return err
		}
	}
	return nil
}

func simProgram(sql []byte) (Program, error) {
	query, err := engine.Compile(string(sql))
	return Program{Query: query, Definition: sql}, err
}

func (p *process) stop() {
	for _, s := range p.stages {
		s.job.ShortenWaits()
		s.job.Park()
	}
	for _, n := range p.world.chain.nodes {
		_ = p.stages[n.name].job.Close() // which fails on a full disk
	}
}

func (p *process) isIdle() bool {
	for _, s := range p.stages {
		if s.job.Metrics().QueueDepth > 0 {
			return false
		}
	}
	return true
}

func (p *process) pause(d time.Duration) (goesOn bool) {
	select {
	case <-p.ended:
		return false
	case <-time.After(d):
		return true
	}
}

// read is the source. It sends a few rows at a time, and acknowledges them once every entry has taken them.
func (p *process) read() {
	w, run := p.world, NewRun()
	for next := w.resumeAt(); next < len(w.rows); {
		end := min(next+1+next%3, len(w.rows))
		var batch []Message
		for i := next; i < end; i++ {
			at := Position{Origin: OriginOf("source"), Offset: Offset{Minor: uint64(i)}, Rewinds: w.durability == Checkpointed}
			batch = append(batch, Message{Data: []byte(w.rows[i]), Position: at})
		}
		// After one entry's refusal the batch goes to them all again, as a source of a fork sends it.
		for p.offer(batch, run) != nil {
			run = NewRun()
			if !p.pause(time.Second) {
				return
			}
		}
		if !p.act(func() { w.acknowledged = max(w.acknowledged, end) }) || !p.pause(300*time.Millisecond) {
			return
		}
		next = end
	}
}

func (p *process) offer(batch []Message, run Run) error {
	for i := range batch {
		batch[i].Position.Run = run
	}
	for _, entry := range p.world.chain.entries {
		for rest := batch; len(rest) > 0; {
			taken, err := p.give(entry, rest, Sender{Resends: true})
			if err != nil {
				return err
			}
			rest = rest[taken:]
		}
	}
	return nil
}

// give returns how many of the messages a node or a sink has taken, and why it has not taken the next.
func (p *process) give(to string, messages []Message, sender Sender) (int, error) {
	s := p.stages[to]
	if s == nil {
		if err := p.store(to, &messages[0]); err != nil {
			return 0, err
		}
		return 1, nil
	}
	b := Batch{Sender: sender, Keep: Outlets(0).With(Transformed)}
	for i := range messages {
		b.Inputs = append(b.Inputs, Input{Message: &messages[i], Position: messages[i].Position.Via(StepOf(to))})
	}
	s.job.Take(s.config, &b)
	for i := range b.Outcomes {
		outcome := &b.Outcomes[i]
		switch {
		case outcome.NotNow():
			return i, outcome.Failure.Err
		case outcome.Outlet == Rejected:
			panic(outcome.Failure)
		case outcome.Outlet != Transformed:
			continue
		}
		if err := s.forward([]Message{outcome.Answer(&messages[i], true)}, sender); err != nil {
			s.job.Settle(b.Outcomes[i:], err)
			return i, err
		}
		s.job.Settle(b.Outcomes[i:i+1], nil)
	}
	return len(b.Outcomes), nil
}

var errAway = &NotNowError{errors.New("the sink is away")}

// store is a sink. It takes a moment to answer, in which the process can die.
func (p *process) store(sink string, m *Message) error {
	w, err := p.world, error(errAway)
	p.act(func() {
		if !w.isAway(sink) {
			err = nil
			w.stored[sink] = append(w.stored[sink], storedResult{string(m.Data), m.ID})
		}
	})
	<-time.After(10 * time.Millisecond)
	p.act(func() {})
	return err
}

func (s *simStage) after(sender Sender) Sender {
	if s.config.Query.Stateful() {
		sender.Upstream = s.job
	}
	return sender
}

// forward gives the messages to each node that follows, or else to its backlog.
func (s *simStage) forward(messages []Message, sender Sender) error {
	for _, next := range s.next {
		to := Address{Node: next}
		for rest := messages; len(rest) > 0; {
			var refusal error
			if s.Batching(to).Linger == 0 && s.job.Backlogs.Diverts(to) == nil {
				var taken int
				taken, refusal = s.process.give(next, rest, s.after(sender))
				rest = rest[taken:]
				if refusal == nil {
					continue
				}
			}
			if _, err := s.job.Backlogs.Hold(&Letter{Message: rest[0], To: to}, refusal); err != nil {
				return err
			}
			rest = rest[1:]
		}
	}
	return nil
}

func (*simStage) Span(messages []Message) int { return len(messages) }

func (s *simStage) Send(messages []Message, done func(error)) {
	go func() { done(s.forward(messages, Sender{Resends: true, Waiter: s.job})) }()
}

func (s *simStage) Retry(l *Letter, _ time.Duration, done func(error)) {
	go func() {
		_, err := s.process.give(l.To.Node, []Message{l.Message}, s.after(Sender{Resends: true, Waiter: s.job}))
		done(err)
	}()
}

// Batching gives some sinks batches, and has some of those linger.
func (s *simStage) Batching(to Address) Batching {
	return map[string]Batching{
		"sink": {Rows: 3}, "rows": {Rows: 4, Linger: time.Second}, "first": {Rows: 2, Linger: 2 * time.Second, Repeatable: true},
	}[to.Node]
}

func (s *simStage) RetryBatch(letters []*Letter) (taken int, _ error) {
	for i, l := range letters {
		if err := s.process.store(l.To.Node, &l.Message); err != nil {
			return i, err
		}
	}
	return len(letters), nil
}

// simRows are padded, so that logs outgrow their states and checkpoints are written.
func simRows(count int) (rows []string) {
	row := func(i int) string {
		return fmt.Sprintf(`{"n":%d,"k":%d,"ts":%d,"pad":%q}`, i+1, i%2, 400*i, strings.Repeat("x", 900))
	}
	for i := 0; i < count; i++ {
		if i%5 == 3 {
			rows = append(rows, "["+row(i)+","+row(i+1)+"]")
			i++
		} else {
			rows = append(rows, row(i))
		}
	}
	return append(rows, row(1000))
}

// In each chain no two results of a sink are the same, and any row that is lost or counted twice changes one.
var simChains = map[string]simChain{
	"series": {[]string{"running"}, []simNode{
		{"running", "SELECT n, k, ts, pad, acc_sum(n) AS total FROM s", []string{"plain"}},
		{"plain", "SELECT * FROM s WHERE n % 7 <> 0", []string{"pairs"}},
		{"pairs", "SELECT k, sum(total) AS total, max(n) AS n FROM s GROUP BY k, CountingWindow(2) HAVING total > -$RUN", []string{"lagging"}},
		{"lagging", "SELECT n, total, lag(total) AS before FROM s WHERE n > -$RUN", []string{"sink"}},
	}},
	"forks": {[]string{"seconds", "running"}, []simNode{
		{"seconds", "SELECT collect(n) AS ns, max(n) AS n FROM s WHERE k > -$RUN GROUP BY SlidingWindow('2s', '1s') WITH (TIMESTAMP='ts', TIMEUNIT='ms')", []string{"windows", "counted"}},
		{"running", "SELECT n, acc_count(n) AS total FROM s WHERE k > -$RUN", []string{"triples", "rows"}},
		{"counted", "SELECT n, acc_count(n) AS windows FROM s", []string{"counts"}},
		{"triples", "SELECT collect(total) AS totals FROM s GROUP BY CountingWindow(3)", []string{"first", "second"}},
	}},
}
