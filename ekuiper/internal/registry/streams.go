package registry

import (
	"fmt"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
)

// StatementsOf returns the text of each stream, or of each table, by name.
func StatementsOf(c *catalog.Catalog, kind declaration.Kind) map[string]string {
	if kind == declaration.Table {
		return c.Tables
	}
	return c.Streams
}

func sectionOf(kind declaration.Kind) string {
	if kind == declaration.Table {
		return export.Tables
	}
	return export.Streams
}

func isDeclared(c *catalog.Catalog, name string) bool {
	return c.Streams[name] != "" || c.Tables[name] != ""
}

// Declaration returns the CREATE statement of a stream or a table.
func (r *Registry) Declaration(kind declaration.Kind, name string) (*declaration.Statement, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch sql := StatementsOf(r.catalog, kind)[name]; {
	case sql != "":
		return declaration.Parse(sql)
	case isDeclared(r.catalog, name):
		return nil, fmt.Errorf("%s %s is not found", kind, name)
	}
	return nil, fmt.Errorf("%s is not found", name)
}

// CreateStream adds the stream or the table of a CREATE statement, whose text is sql.
func (r *Registry) CreateStream(s *declaration.Statement, sql string) error {
	return r.change(func() error {
		if isDeclared(r.catalog, s.Name) {
			return fmt.Errorf("Item %s already exists", s.Name)
		}
		return r.putStream(s, sql)
	})
}

// putStream checks a lookup table at once, as eKuiper does. Any other is checked with each rule that reads it, so its key or its schema may come later.
func (r *Registry) putStream(s *declaration.Statement, sql string) error {
	if s.Options["KIND"] == "lookup" {
		if err := translate.CheckStream(r.catalog, s, r.Place); err != nil {
			return err
		}
	}
	return r.commit(item(sectionOf(s.Kind), s.Name, sql))
}

// ReplaceStream creates or replaces a stream or a table. A rule that runs goes on with the former one until it is next started.
func (r *Registry) ReplaceStream(kind declaration.Kind, name, sql string) error {
	return r.change(func() error {
		s, err := parseCreate(kind, name, sql)
		if err != nil {
			return err
		}
		if err := checkReplacement(r.catalog, s); err != nil {
			return err
		}
		return r.putStream(s, sql)
	})
}

// parseCreate reads a statement that must create the stream or the table of a name.
func parseCreate(kind declaration.Kind, name, sql string) (*declaration.Statement, error) {
	s, err := declaration.Parse(sql)
	switch {
	case err != nil:
		return nil, err
	case s.Verb != declaration.Create:
		return nil, fmt.Errorf("Invalid %s statement: %.200s", kind, sql)
	case s.Kind != kind:
		return nil, answer.Errorf(answer.NotFound, "%s %s is not found", kind, s.Name)
	case s.Name != name:
		return nil, fmt.Errorf("Replace %s fails: the sql statement must update the %s source.", name, name)
	}
	return s, answer.CheckID(name)
}

func checkReplacement(c *catalog.Catalog, s *declaration.Statement) error {
	if s.Options["TEMP"] == "true" {
		return fmt.Errorf("Replace %s fails: cannot replace with temp option.", s.Name)
	}
	if !isDeclared(c, s.Name) {
		return nil
	}
	former, err := c.Declaration(s.Name)
	switch {
	case err != nil:
		return err
	case former.Kind != s.Kind:
		return fmt.Errorf("Replace %s fails: it is a %s, so drop it first.", s.Name, former.Kind)
	case (former.Options["SHARED"] == "true") != (s.Options["SHARED"] == "true"):
		return fmt.Errorf("Replace %s fails: do not support to change stream SHARED option.", s.Name)
	}
	return checkVersion("source", s.Name, former.Options["VERSION"], s.Options["VERSION"])
}

// checkVersion wants a greater one, once there is any.
func checkVersion(what, name, former, next string) error {
	if former != "" && next <= former {
		return fmt.Errorf("%s %s already exists with version (%s), new version (%s) is lower", what, name, former, next)
	}
	return nil
}

// InUseError refuses to drop a stream or a table that a rule reads.
type InUseError struct{ Name string }

func (e InUseError) Error() string {
	return fmt.Sprintf("stream %s has been referenced by other rules", e.Name)
}

// DropStream removes a stream or a table. Without force, no rule that reads it may be running, or waiting for its schedule.
func (r *Registry) DropStream(kind declaration.Kind, name string, force bool) error {
	return r.change(func() error {
		if StatementsOf(r.catalog, kind)[name] == "" {
			return answer.Errorf(answer.NotFound, "%s %s is not found", kind, name)
		}
		for _, rule := range r.rules {
			if !force && (rule.State == Running || rule.State == Waiting) && slices.Contains(rule.Sources, name) {
				return InUseError{name}
			}
		}
		return r.commit(item(sectionOf(kind), name, nil))
	})
}
