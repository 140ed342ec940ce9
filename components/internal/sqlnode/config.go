// Package sqlnode is what the SQL nodes share: configuration, the way from a
// message to rows, and the way from results back into the chain.
package sqlnode

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/suggest"
)

// Config is a node's configuration. RuleGo's editor builds its form from the tags.
type Config struct {
	SQL           string `json:"sql" label:"SQL" required:"true" desc:"The query that this node runs" component:"{\"type\":\"codeEditor\",\"language\":\"sql\"}"`
	InputFormat   string `json:"inputFormat" label:"Input format" desc:"auto: an object is a row, and an array is rows. columns: an array of {name, value} points is one wide row" component:"{\"type\":\"select\",\"options\":[{\"label\":\"auto\",\"value\":\"auto\"},{\"label\":\"columns\",\"value\":\"columns\"}]}"`
	FlushOn       string `json:"flushOn" label:"Flush on" desc:"A message of this type closes the open windows, and completes once their results are delivered"`
	QueueSize     int    `json:"queueSize" label:"Queue size" desc:"Result rows that may await delivery. When the queue is full, input waits"`
	MaxKeys       int    `json:"maxKeys" label:"Most keys" desc:"Keys that the query may hold. A row that needs one more is rejected"`
	MaxStateBytes int64  `json:"maxStateBytes" label:"Most state, in bytes" desc:"A row that needs more is rejected. 0 means a quarter of Go's memory limit, or 64 MiB with none"`
}

const (
	formatAuto    = "auto"
	formatColumns = "columns"
)

// Defaults returns the configuration of a new node.
func Defaults() Config { return Config{InputFormat: formatAuto, QueueSize: 10_000, MaxKeys: 200_000} }

// unsupported holds the keys that promise something Weir cannot do. Running without it would be a silent fault.
type unsupported struct {
	Mode     string         `json:"mode"`
	StateDir string         `json:"stateDir"`
	Tables   []any          `json:"tables"`
	Streams  map[string]any `json:"streams"`
}

func (c *Config) decode(configuration types.Configuration) error {
	var later unsupported
	if err := errors.Join(rulemaps.Map2Struct(configuration, c), rulemaps.Map2Struct(configuration, &later)); err != nil {
		return err
	}
	switch {
	case strings.TrimSpace(c.SQL) == "":
		return errors.New("sql is required")
	case c.InputFormat != "" && c.InputFormat != formatAuto && c.InputFormat != formatColumns:
		return fmt.Errorf("inputFormat is %q, and must be %s or %s", c.InputFormat, formatAuto, formatColumns)
	case c.QueueSize < 0 || c.MaxKeys < 0 || c.MaxStateBytes < 0:
		return errors.New("queueSize, maxKeys and maxStateBytes cannot be negative")
	case later.Mode != "":
		return fmt.Errorf("mode %q is not supported yet", later.Mode)
	case later.StateDir != "":
		return errors.New("stateDir is not supported yet: the node's state would not outlive the process")
	case len(later.Tables) > 0 || len(later.Streams) > 0:
		return errors.New("tables and streams are not supported yet")
	}
	if c.QueueSize == 0 {
		c.QueueSize = Defaults().QueueSize
	}
	if c.MaxKeys == 0 {
		c.MaxKeys = Defaults().MaxKeys
	}
	return nil
}

func (c *Config) limits() engine.Limits {
	limits := engine.Limits{MaxKeys: c.MaxKeys, MaxStateBytes: c.MaxStateBytes}
	if limits.MaxStateBytes == 0 {
		limits.MaxStateBytes = 64 << 20
		if memory := debug.SetMemoryLimit(-1); memory != math.MaxInt64 {
			limits.MaxStateBytes = memory / 4
		}
	}
	return limits
}

func keysOf[T any]() (keys []string) {
	fields := reflect.TypeFor[T]()
	for i := range fields.NumField() {
		keys = append(keys, fields.Field(i).Tag.Get("json"))
	}
	return keys
}

// unknownKeys describes each key that no node reads. RuleGo matches keys in any letter case, and adds some of its own.
func unknownKeys(configuration types.Configuration) (warnings []string) {
	known := keysOf[Config]()
	accepted := slices.Concat(known, keysOf[unsupported](), []string{types.Vars, types.Secrets})
	for _, key := range slices.Sorted(maps.Keys(configuration)) {
		if strings.HasPrefix(key, "$") || slices.ContainsFunc(accepted, func(k string) bool { return strings.EqualFold(k, key) }) {
			continue
		}
		advice := "the keys are " + strings.Join(known, ", ")
		if nearest := suggest.Nearest(key, known); nearest != "" {
			advice = "did you mean " + nearest + "?"
		}
		warnings = append(warnings, fmt.Sprintf("unknown configuration key %q is ignored; %s", key, advice))
	}
	return warnings
}
