// Package tables turns a node's "tables" into the engine's, and keeps them fresh.
package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/components/tablesource"
	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/remote"
)

// config is one entry of "tables".
type config struct {
	Name     string           `json:"name"`
	Source   string           `json:"source"`
	Rows     []map[string]any `json:"rows"`
	Path     string           `json:"path"`
	Format   string           `json:"format"`
	Refresh  string           `json:"refresh"`
	MaxBytes int64            `json:"maxBytes"`
	// These settle what a CSV file leaves open.
	Delimiter   string   `json:"delimiter"`
	HeaderLine  int      `json:"headerLine"`
	Decimal     string   `json:"decimal"`
	Fields      []string `json:"fields"`
	CellsAsText bool     `json:"cellsAsText"`
	// Headers are not decoded as text, because the decoder's error would quote a secret.
	Headers map[string]any `json:"headers"`
	Timeout string         `json:"timeout"`
	Key     []string       `json:"key"`
}

// Set is one node's tables. It holds nothing that needs releasing until KeepFresh or Fetch is called.
type Set struct {
	// Options declare the tables to the engine.
	Options []engine.Option
	// Streams are the names of the tables that messages upsert.
	Streams []string

	warn  func(text string)
	names []string
	// whole are the tables whose rows are replaced whole.
	whole   []*whole
	fetched []*fetched
	remote  map[string]*remote.Table
	cancel  context.CancelFunc
	// cacheBytes is the most that the remote tables' caches can hold.
	cacheBytes int64
	// Outlines say how each table was declared to the engine.
	Outlines []Outline
}

// Declare checks the entries of "tables". properties are the host's, and say which files may be read.
func Declare(entries []map[string]any, properties types.Properties, warn func(text string)) (*Set, error) {
	s := &Set{warn: warn, remote: map[string]*remote.Table{}}
	for i, entry := range entries {
		var c struct{ Name, Source string }
		err := rulemaps.Map2Struct(entry, &c)
		switch {
		case c.Name == "":
			return nil, cmp.Or(err, fmt.Errorf("table %d of tables has no name", i+1))
		case err != nil:
		case slices.Contains(s.names, c.Name):
			err = errors.New("it is declared twice")
		case slices.Contains(remoteSources, c.Source) && tablesource.Registered()[c.Source] == nil:
			err = s.declareRemote(c.Name, c.Source, entry, properties)
		default:
			err = s.declareLocal(entry, properties)
		}
		if err != nil {
			return nil, fmt.Errorf("table %q: %w", c.Name, err)
		}
		s.names = append(s.names, c.Name)
	}
	return s, nil
}

func (s *Set) declareLocal(entry map[string]any, properties types.Properties) error {
	var c config
	if err := rulemaps.Map2Struct(entry, &c); err != nil {
		return err
	}
	if err := s.declare(&c, properties); err != nil {
		return err
	}
	for _, warning := range append(keys.Unknown(entry, keys.Of[config]()), c.idleKeys()...) {
		s.warnOf(c.Name, warning)
	}
	return nil
}

func (s *Set) warnOf(table, text string) { s.warn(fmt.Sprintf("table %q: %s", table, text)) }

func (s *Set) declare(c *config, properties types.Properties) error {
	c.Source = cmp.Or(c.Source, "inline")
	switch c.Source {
	case "inline":
		return s.declareInline(c)
	case "file":
		source, err := newFile(c.Path, properties)
		if err != nil {
			return err
		}
		return s.declareFetched(c, source)
	case "http":
		source, err := newEndpoint(c)
		if err != nil {
			return err
		}
		return s.declareFetched(c, source)
	case "stream":
		if len(c.Key) == 0 || slices.Contains(c.Key, "") {
			return errors.New("a stream table needs a key: the field, or the list of fields, that identifies a row")
		}
		s.Options, s.Streams = append(s.Options, engine.WithStreamTable(c.Name, c.Key...)), append(s.Streams, c.Name)
		s.Outlines = append(s.Outlines, Outline{Name: c.Name, StreamKey: c.Key})
		return nil
	}
	registered := tablesource.Registered()
	if registered[c.Source] == nil {
		sources := slices.Concat([]string{"inline", "file", "http", "stream"}, remoteSources, slices.Sorted(maps.Keys(registered)))
		return fmt.Errorf("unknown source %q; %s", c.Source, keys.Advice(c.Source, "sources", sources))
	}
	s.Outlines = append(s.Outlines, Outline{Name: c.Name, Program: c.Source})
	s.Options = append(s.Options, engine.WithTableSource(renamed{registered[c.Source], c.Name}))
	return nil
}

// idleKeys describes each key that has a value, and belongs to another source.
func (c *config) idleKeys() (warnings []string) {
	isHTTP := c.Source == "http"
	isFetched := isHTTP || c.Source == "file"
	for key, idle := range map[string]bool{
		"rows":        len(c.Rows) > 0 && c.Source != "inline",
		"key":         len(c.Key) > 0 && c.Source != "stream",
		"path":        c.Path != "" && !isFetched,
		"format":      c.Format != "" && !isFetched,
		"delimiter":   c.Delimiter != "" && !isFetched,
		"headerLine":  c.HeaderLine != 0 && !isFetched,
		"decimal":     c.Decimal != "" && !isFetched,
		"fields":      len(c.Fields) > 0 && !isFetched,
		"cellsAsText": c.CellsAsText && !isFetched,
		"refresh":     c.Refresh != "" && !isFetched,
		"maxBytes":    c.MaxBytes != 0 && !isFetched,
		"headers":     len(c.Headers) > 0 && !isHTTP,
		"timeout":     c.Timeout != "" && !isHTTP,
	} {
		if idle {
			warnings = append(warnings, fmt.Sprintf("%s is ignored, because the source is %s", key, c.Source))
		}
	}
	slices.Sort(warnings)
	return warnings
}

// renamed gives a program's source the name that one query knows it by.
type renamed struct {
	engine.TableSource
	name string
}

func (r renamed) Name() string { return r.name }

// Load reads, for the first time, the files and URLs of the tables that the query joins.
func (s *Set) Load(query *engine.Query) error {
	used := query.Tables()
	for _, name := range s.names {
		if !slices.Contains(used, name) {
			s.warnOf(name, "the query does not join it")
		}
	}
	s.fetched = slices.DeleteFunc(s.fetched, func(f *fetched) bool { return !slices.Contains(used, f.name) })
	s.whole = slices.DeleteFunc(s.whole, func(w *whole) bool { return !slices.Contains(used, w.name) })
	maps.DeleteFunc(s.remote, func(name string, _ *remote.Table) bool { return !slices.Contains(used, name) })
	for _, f := range s.fetched {
		f.fields, f.optionalFields, f.allFields = query.FieldsOf(f.name), query.OptionalFields(f.name), query.ReadsAllFields()
		if err := f.load(context.Background(), Unguarded); err != nil {
			return fmt.Errorf("table %q: %w", f.name, err)
		}
	}
	return nil
}

// KeepFresh starts the refreshes; call it once. failed hears of each that fails.
func (s *Set) KeepFresh(guard Guard, failed func(table string, err error)) {
	var ctx context.Context
	ctx, s.cancel = context.WithCancel(context.Background())
	for _, f := range s.fetched {
		go f.keepFresh(ctx, guard, failed)
	}
}

// Stop ends the refreshes, abandons any that is under way, and lets go of connections.
func (s *Set) Stop() {
	for _, table := range s.remote {
		go table.Close() // which may wait for a silent server, and the caller has a lock
	}
	if s.cancel != nil {
		s.cancel()
	}
}
