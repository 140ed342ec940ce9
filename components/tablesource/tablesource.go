// Package tablesource names the sources that a node's tables can come from.
package tablesource

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weirsql/weir/engine"
)

// reserved are the names that Weir defines.
var reserved = []string{"inline", "file", "http", "stream", "redis", "sql"}

var (
	mu      sync.RWMutex
	sources = map[string]engine.TableSource{}
)

// Register is [github.com/weirsql/weir.RegisterTableSource], for a program that imports only some nodes.
func Register(name string, source engine.TableSource) error {
	if name == "" || source == nil {
		return errors.New("a table source needs a name and a TableSource")
	}
	if slices.Contains(reserved, name) {
		return fmt.Errorf("the table source name %q is reserved", name)
	}
	mu.Lock()
	defer mu.Unlock()
	sources[name] = source
	return nil
}

// Registered returns a copy of the program's sources, by name.
func Registered() map[string]engine.TableSource {
	mu.RLock()
	defer mu.RUnlock()
	return maps.Clone(sources)
}
