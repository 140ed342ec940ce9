package tables

import (
	"fmt"

	"github.com/weirsql/weir/components/tablesource"
	"github.com/weirsql/weir/engine"
)

// Outline is as much of a table's entry as a query needs to compile. It is stored with the state, so it holds no address or secret.
// With only a name, it is a table whose rows are replaced whole.
type Outline struct {
	Name string `json:"name"`
	// StreamKey is set for a table that a stream fills, and Program for one that a program has registered.
	StreamKey []string `json:"streamKey,omitempty"`
	Program   string   `json:"program,omitempty"`
	Remote    bool     `json:"remote,omitempty"`
	RemoteKey string   `json:"remoteKey,omitempty"`
}

// FromOutlines returns tables that have no rows and reach no server, for a query that is only to be replayed and flushed.
func FromOutlines(outlines []Outline) (*Set, error) {
	s := new(Set)
	for _, o := range outlines {
		switch {
		case o.Remote:
			s.Options = append(s.Options, engine.WithRemoteTable(o.Name, o.RemoteKey))
		case o.StreamKey != nil:
			s.Options = append(s.Options, engine.WithStreamTable(o.Name, o.StreamKey...))
		case o.Program != "":
			source := tablesource.Registered()[o.Program]
			if source == nil {
				return nil, fmt.Errorf("table %q: its source %q is no longer registered", o.Name, o.Program)
			}
			s.Options = append(s.Options, engine.WithTableSource(renamed{source, o.Name}))
		default:
			s.newTable(o.Name)
		}
	}
	return s, nil
}
