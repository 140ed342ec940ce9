package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// Dialect is the SQL that a query is written in.
type Dialect string

const (
	// DialectWeir is Weir's own SQL, and the default.
	DialectWeir Dialect = "weir"
	// DialectEKuiper gives a query the meaning that it has in eKuiper.
	DialectEKuiper Dialect = "ekuiper"
)

// ParseDialect returns the dialect of a name, in any letter case. The empty name is Weir's.
func ParseDialect(name string) (Dialect, error) {
	switch dialect := Dialect(strings.ToLower(name)); dialect {
	case "", DialectWeir:
		return DialectWeir, nil
	case DialectEKuiper:
		return dialect, nil
	default:
		return "", fmt.Errorf("there is no dialect %.40q: write %s or %s", name, DialectWeir, DialectEKuiper)
	}
}

// WithDialect says which SQL the query is written in.
func WithDialect(dialect Dialect) Option {
	return func(s *settings) {
		known, err := ParseDialect(string(dialect))
		switch {
		case err != nil:
			s.err = err
		case known == DialectEKuiper:
			s.Dialect = syntax.EKuiper
		default:
			s.Dialect = syntax.Weir
		}
	}
}

// Dialect returns the SQL that the query is written in.
func (q *Query) Dialect() Dialect { return cmp.Or(Dialect(q.settings.Dialect), DialectWeir) }

// suggestDialect adds to the hint of a refusal, if only eKuiper's grammar takes the text.
func suggestDialect(sql string, refusal *syntax.Error) {
	parses := func(dialect syntax.Dialect) bool { return syntax.Catch(func() { syntax.Parse(sql, dialect) }) == nil }
	if parses(syntax.Weir) || !parses(syntax.EKuiper) {
		return
	}
	if refusal.Hint != "" {
		refusal.Hint += "; "
	}
	refusal.Hint += "if the query was written for eKuiper, choose the dialect ekuiper"
}
