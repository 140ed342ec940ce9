package sqlnode

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/weirsql/weir/components/internal/naming"
	"github.com/weirsql/weir/components/internal/tables"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// definition is all that a query is compiled from. It is stored with the state, as JSON.
type definition struct {
	SQL           string              `json:"sql"`
	WindowColumns bool                `json:"windowColumns,omitempty"`
	Batch         bool                `json:"batch,omitempty"`
	ArrivalOrder  bool                `json:"arrivalOrder,omitempty"`
	StreamField   string              `json:"streamField,omitempty"`
	Tables        []tables.Outline    `json:"tables,omitempty"`
	Functions     map[string]function `json:"functions,omitempty"`
	// Dialect is empty for Weir's own.
	Dialect engine.Dialect `json:"dialect,omitempty"`
}

func (d *definition) compile(declared *tables.Set) (stream.Program, error) {
	options := declared.Options
	if d.Dialect != "" {
		options = append(options, engine.WithDialect(d.Dialect))
	}
	if d.WindowColumns {
		options = append(options, engine.WithWindowColumns())
	}
	if d.ArrivalOrder {
		options = append(options, engine.WithArrivalOrder())
	}
	if d.StreamField != "" {
		options = append(options, engine.WithStreamField(d.StreamField))
	}
	if d.Batch {
		options = append(options, engine.WithBatch())
	}
	options = append(options, withFunctions(d.Functions))
	query, err := engine.Compile(d.SQL, options...)
	if err != nil {
		return stream.Program{}, err
	}
	stored, err := json.Marshal(d)
	return stream.Program{Query: query, Definition: stored, Tables: declared, StreamField: d.StreamField}, err
}

// compileStored is a job's [stream.Config.Compile].
func compileStored(stored []byte) (stream.Program, error) {
	var d definition
	if err := json.Unmarshal(stored, &d); err != nil {
		return stream.Program{}, err
	}
	declared, err := tables.FromOutlines(d.Tables)
	if err != nil {
		return stream.Program{}, err
	}
	return d.compile(declared)
}

// compile refuses a query that is another role's.
func (c *config) compile(role *Role, declared *tables.Set) (stream.Program, error) {
	d := definition{SQL: c.SQL, WindowColumns: role.WindowColumns, Batch: c.Mode == modeBatch, ArrivalOrder: role.transforms(), Tables: declared.Outlines}
	d.Functions = c.Functions
	d.StreamField, _ = naming.Field(c.StreamKey)
	dialect, err := engine.ParseDialect(c.Dialect)
	if err != nil {
		return stream.Program{}, err
	}
	if dialect != engine.DialectWeir { // whose results have the columns that its SELECT gives, and no others
		d.Dialect, d.WindowColumns = dialect, false
	}
	if d.Batch {
		if err := role.accept(engine.KindBatch); err != nil {
			return stream.Program{}, err
		}
		if len(declared.Streams) > 0 {
			return stream.Program{}, errors.New("a batch query keeps nothing between messages, so it cannot have a table whose source is stream")
		}
	}
	program, err := d.compile(declared)
	if err != nil {
		return stream.Program{}, err
	}
	return program, role.accept(program.Query.Kind())
}

func (c *config) job(place *rulehost.Place, program stream.Program) (*stream.Config, error) {
	timeout, err := keys.Duration("deliveryTimeout", c.DeliveryTimeout, defaults().DeliveryTimeout)
	if err != nil {
		return nil, err
	}
	storage, err := c.storage(place, program.Query)
	if err != nil {
		return nil, err
	}
	const longestTimeout = 365 * 24 * time.Hour // doubled often enough, a longer one would overflow
	return &stream.Config{
		Program: program, Compile: compileStored, Points: c.InputFormat == formatColumns, Parallelism: c.Parallelism,
		Limits:    engine.Limits{MaxKeys: c.MaxKeys, MaxStateBytes: c.MaxStateBytes, JoinMaxKeys: c.JoinMaxKeys, JoinMaxRows: c.JoinMaxRows},
		QueueSize: c.QueueSize, MaxBacklogBytes: c.MaxBacklogBytes, DeliveryTimeout: min(timeout, longestTimeout), Storage: storage,
	}, nil
}

// storage has no durability for a node that opts out, and no path for any that stays in memory.
func (c *config) storage(place *rulehost.Place, query *engine.Query) (stream.Storage, error) {
	usual := defaults()
	interval, err := keys.Duration("checkpointInterval", c.CheckpointInterval, usual.CheckpointInterval)
	if err != nil {
		return stream.Storage{}, err
	}
	if c.Durability == notDurable {
		if c.StateDir != "" {
			place.Warn("stateDir is ignored, because durability is none")
		}
		return stream.Storage{}, nil
	}
	storage, err := place.Storage(c.StateDir)
	storage.Durability, storage.Interval = stream.Durability(c.Durability), interval
	unsaveable := query.CheckSnapshot()
	switch {
	case !query.Stateful(): // it has only a backlog to keep, which is no reason to refuse it
		if err != nil {
			place.Warnf("its backlog stays in memory: %v", err)
		}
		storage.Optional = true
	case err != nil:
		return storage, err
	case storage.Path == "":
		if c.Durability != usual.Durability || c.CheckpointInterval != usual.CheckpointInterval {
			place.Warn("durability and checkpointInterval are ignored without stateDir or a place for data, so a crash loses the node's state")
		}
	case unsaveable != nil && c.StateDir != "":
		return storage, fmt.Errorf("stateDir: %w", unsaveable)
	case unsaveable != nil:
		place.Warnf("it runs in memory, so a restart loses its state: %v", unsaveable)
		storage.Path = ""
	}
	return storage, nil
}
