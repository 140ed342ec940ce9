// Package sqlnode is what the SQL nodes share: it turns a node's configuration into a job, and names its messages' streams.
package sqlnode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/prepare"
	"github.com/weirsql/weir/internal/stream"
)

// config is a node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	SQL             string                    `json:"sql" label:"SQL" required:"true" desc:"The query that this node runs" component:"{\"type\":\"codeEditor\",\"language\":\"sql\"}"`
	Dialect         string                    `json:"dialect" label:"Dialect" desc:"weir: our own SQL. ekuiper: the query means what it means in eKuiper, and CREATE STREAM statements may come before it" component:"{\"type\":\"select\",\"options\":[{\"label\":\"weir\",\"value\":\"weir\"},{\"label\":\"ekuiper\",\"value\":\"ekuiper\"}]}"`
	Mode            string                    `json:"mode" label:"Mode" desc:"stream: each row is answered as it comes. batch: the rows of one message are a whole table" component:"{\"type\":\"select\",\"options\":[{\"label\":\"stream\",\"value\":\"stream\"},{\"label\":\"batch\",\"value\":\"batch\"}]}"`
	InputFormat     string                    `json:"inputFormat" label:"Input format" desc:"auto: an object is a row, and an array is rows. columns: an array of {name, value} points is one wide row" component:"{\"type\":\"select\",\"options\":[{\"label\":\"auto\",\"value\":\"auto\"},{\"label\":\"columns\",\"value\":\"columns\"}]}"`
	StreamKey       string                    `json:"streamKey" template:"true" label:"Stream key" desc:"Names a message's stream: a metadata key, or a template such as ${msg.kind}. By default the message type or the upstream node's id names it"`
	Streams         map[string]map[string]any `json:"streams" label:"Streams" desc:"In place of a stream key: for each stream, the topic (an MQTT filter), from (a node id) or type of its messages"`
	Tables          []map[string]any          `json:"tables" label:"Tables" desc:"Tables to join. Each has a name and a source: inline with rows, file or http with a path, stream with a key, redis with a url and a key, or sql with a driver, a dsn and a table"`
	Functions       map[string]function       `json:"functions" label:"Functions" desc:"Functions in JavaScript that the query can call, by name. Each has a script, and may be an aggregate"`
	FlushOn         string                    `json:"flushOn" label:"Flush on" desc:"A message of this type closes the open windows and joins, and completes once their results are delivered"`
	Ordered         bool                      `json:"ordered" label:"Ordered" desc:"A query with state takes messages in the order in which they entered the chain"`
	OrderTimeout    string                    `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
	Parallelism     int                       `json:"parallelism" label:"Parallelism" desc:"Cores that the node may use for the batches of a source and for large arrays. It changes no result"`
	QueueSize       int                       `json:"queueSize" label:"Queue size" desc:"Result rows that may await a slow sink. When the queue is full, input waits"`
	DeliveryTimeout string                    `json:"deliveryTimeout" label:"Delivery timeout" desc:"A node that has not answered a result by then counts as away, and gets it again with the same resultId"`
	MaxBacklogBytes int64                     `json:"maxBacklogBytes" label:"Most backlog, in bytes" desc:"Results that may wait for sinks that are away. When the backlog is full, input waits"`
	MaxKeys         int                       `json:"maxKeys" label:"Most keys" desc:"Keys that the query may hold. Past that, a window rejects the row and a join evicts a key"`
	MaxStateBytes   int64                     `json:"maxStateBytes" label:"Most state, in bytes" desc:"Works as Most keys does. 0 means the node's part of the process's memory, or 64 MiB if that has no limit"`
	JoinMaxKeys     int                       `json:"joinMaxKeys" label:"Most keys in a join" desc:"Keys that each side of each stream join may hold. 0 means no limit of its own"`
	JoinMaxRows     int                       `json:"joinMaxRows" label:"Most rows in a join" desc:"Rows that each side of each stream join may hold. 0 means no limit of its own"`

	StateDir           string `json:"stateDir" label:"State directory" desc:"Keeps the node's state and backlog in a folder of its own under this one. By default they are in the host's place for data"`
	Durability         string `json:"durability" label:"Durability" desc:"none: the state stays in memory. checkpoint: a crash loses what came since the last one. log: a row that was taken survives the death of the process. sync: and that of the machine" component:"{\"type\":\"select\",\"options\":[{\"label\":\"none\",\"value\":\"none\"},{\"label\":\"checkpoint\",\"value\":\"checkpoint\"},{\"label\":\"log\",\"value\":\"log\"},{\"label\":\"sync\",\"value\":\"sync\"}]}"`
	CheckpointInterval string `json:"checkpointInterval" label:"Checkpoint interval" desc:"How soon after a change the whole state may be written. With a log, that also waits until the log has outgrown the state"`
	// StateVersion is here for the form. The node's place reads it, together with the chain's.
	StateVersion uint64 `json:"stateVersion" label:"State version" desc:"Raise it to reset the node: it starts empty, and its sources go on from where they are"`
}

const (
	formatAuto    = "auto"
	formatColumns = "columns"
	modeStream    = "stream"
	modeBatch     = "batch"
	// notDurable is the durability that keeps everything in memory.
	notDurable = "none"
)

func defaults() config {
	return config{
		Dialect: string(engine.DialectWeir), Mode: modeStream, InputFormat: formatAuto, Ordered: true, OrderTimeout: "1s", Parallelism: 1, QueueSize: 10_000, DeliveryTimeout: "30s",
		MaxBacklogBytes: 256 << 20, MaxKeys: 200_000, Durability: string(stream.Logged), CheckpointInterval: "10s",
	}
}

func (c *config) decode(configuration types.Configuration) error {
	if err := keys.Decode(configuration, c); err != nil {
		return err
	}
	switch {
	case c.SQL == "":
		return errors.New("sql is required")
	case c.InputFormat != formatAuto && c.InputFormat != formatColumns:
		return fmt.Errorf("inputFormat is %q, and must be %s or %s", c.InputFormat, formatAuto, formatColumns)
	case c.QueueSize < 0 || c.MaxBacklogBytes < 0 || c.MaxKeys < 0 || c.MaxStateBytes < 0 || c.JoinMaxKeys < 0 || c.JoinMaxRows < 0:
		return errors.New("queueSize, maxBacklogBytes, maxKeys, maxStateBytes, joinMaxKeys and joinMaxRows cannot be negative")
	case c.Parallelism < 0 || c.Parallelism > prepare.MostCores:
		return fmt.Errorf("parallelism is %d, and must be from 1 to %d", c.Parallelism, prepare.MostCores)
	case c.Mode != modeStream && c.Mode != modeBatch:
		return fmt.Errorf("mode is %q, and must be %s or %s", c.Mode, modeStream, modeBatch)
	case !slices.Contains([]stream.Durability{notDurable, stream.Checkpointed, stream.Logged, stream.Synced}, stream.Durability(c.Durability)):
		return fmt.Errorf("durability is %q, and must be %s, %s, %s or %s", c.Durability, notDurable, stream.Checkpointed, stream.Logged, stream.Synced)
	}
	usual := defaults()
	c.QueueSize = cmp.Or(c.QueueSize, usual.QueueSize)
	c.MaxBacklogBytes = cmp.Or(c.MaxBacklogBytes, usual.MaxBacklogBytes)
	c.MaxKeys = cmp.Or(c.MaxKeys, usual.MaxKeys)
	return nil
}

// orderSettings say whether a node waits for earlier messages, and for how long.
type orderSettings struct {
	on      bool
	timeout time.Duration
}

func (c *config) order(query *engine.Query) (orderSettings, error) {
	timeout, err := keys.Duration("orderTimeout", c.OrderTimeout, defaults().OrderTimeout)
	return orderSettings{on: c.Ordered && query.Stateful(), timeout: timeout}, err
}

// unknownKeys describes each key that the node does not read.
func unknownKeys(configuration types.Configuration, role *Role) []string {
	var known []string
	for _, key := range keys.Of[config]() {
		if role.reads(key) {
			known = append(known, key)
		}
	}
	return keys.UnknownToNode(configuration, known, "mode")
}
