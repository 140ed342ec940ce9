package stream

import (
	"time"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/statedir"
)

// Config is what a job runs, and where. A reload gives the job a new one. It must not change once a job has it.
type Config struct {
	Program
	// Compile rebuilds the Program of an earlier run from its Definition, so that a query which was
	// edited while the job was stopped can hand its state over. It may be nil.
	Compile func(definition []byte) (Program, error)

	// Points makes an array of {name, value} points one row.
	Points bool
	// Limits has a MaxStateBytes of 0 for whatever the Budget allows.
	Limits engine.Limits
	Budget *Budget
	// Parallelism is how many cores may prepare and apply rows, which changes no result. 0 means 1.
	Parallelism int
	// QueueSize is how many rows may wait in the outbox.
	QueueSize       int
	MaxBacklogBytes int64
	DeliveryTimeout time.Duration
	Storage         Storage

	Chain Chain
	// Warn writes a line to the host's log.
	Warn func(line string)

	// installed needs the job's lock.
	installed bool
}

// Program is a compiled query with all that it reads.
type Program struct {
	Query *engine.Query
	// Definition is stored with the state, for [Config.Compile].
	Definition []byte
	// Tables is nil if the query has none.
	Tables Tables
	// StreamField is the field that names a row's stream, if one does.
	StreamField string
}

// Transforms reports whether the query answers an input with its results, and does not pass it on.
func (p *Program) Transforms() bool {
	kind := p.Query.Kind()
	return kind == engine.KindRow || kind == engine.KindBatch
}

func (p *Program) tables() Tables {
	if p.Tables == nil {
		return noTables{}
	}
	return p.Tables
}

// Durability says what a job's state survives.
type Durability string

const (
	// Checkpointed state survives a stop. A crash loses what came since the last checkpoint, unless its source reads that again.
	Checkpointed Durability = "checkpoint"
	// Logged state survives the death of the process.
	Logged Durability = "log"
	// Synced state survives the death of the machine.
	Synced Durability = "sync"
)

// Storage is where a job keeps its state and its backlogs. With no Path, they are in memory.
type Storage struct {
	Disk       statedir.Disk
	Path       string
	Durability Durability
	// Interval is the least time from a change to the checkpoint that covers it.
	Interval time.Duration
	// Optional makes a Path that cannot be opened a warning, after which the job runs in memory.
	Optional bool
	// Stores reports whether a key of the metadata may be written with a message that awaits delivery. If nil, all may.
	Stores func(key string) bool
}

// Chain is what follows a job.
type Chain interface {
	// Span returns how many of the messages, from the first, can be sent together. That is at least 1.
	Span(messages []Message) int
	// Send starts to deliver messages of the outbox. It calls done once: with nil when
	// each is delivered or in a backlog, or else with the reason to send them again.
	Send(messages []Message, done func(error))
	// Retry gives a letter to the node that failed it, and calls done with nil or with that node's failure.
	// After a failure for want of an answer within the timeout, it calls done again if the node succeeds after all.
	Retry(letter *Letter, timeout time.Duration, done func(error))
	// Batching returns that of the node at an address.
	Batching(to Address) Batching
	// RetryBatch gives letters to a node that takes batches. It returns how many of the first
	// the node has taken, which is at least one unless there is an error for the next.
	RetryBatch(letters []*Letter) (taken int, err error)
}

// Tables are those that a query joins.
type Tables interface {
	// Version names the rows that the query joins now, and is empty if no table is replaced whole.
	Version() string
	// All yields those rows, each with its table's name as its stream.
	All(yield func(engine.Row) bool)
	// Bytes estimates the memory that the tables take.
	Bytes() int64
	// Rewind gives the tables rows that All once yielded, until restore is called.
	Rewind(former []engine.Row) (restore func())
	// LooksUp reports whether the query joins a remote table, and Fetch is the fetch of [engine.Query.LookUp].
	LooksUp() bool
	Fetch(lookup *engine.Lookup, keys []string) []engine.Answer

	// KeepFresh starts the refreshes. Each replaces its rows through guard, and tells failed of an error.
	KeepFresh(guard func(replace func() error) error, failed func(table string, err error))
	// Stop ends them, and lets go of connections.
	Stop()
}

type noTables struct{}

func (noTables) Version() string                                         { return "" }
func (noTables) All(func(engine.Row) bool)                               {}
func (noTables) Bytes() int64                                            { return 0 }
func (noTables) Rewind([]engine.Row) func()                              { return func() {} }
func (noTables) LooksUp() bool                                           { return false }
func (noTables) Fetch(*engine.Lookup, []string) []engine.Answer          { return nil }
func (noTables) KeepFresh(func(func() error) error, func(string, error)) {}
func (noTables) Stop()                                                   {}
