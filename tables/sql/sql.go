// Package sql lets Weir's nodes join tables that are looked up in PostgreSQL, MySQL, MariaDB or SQLite, with "source": "sql":
//
//	import _ "github.com/weirsql/weir/tables/sql"
package sql

import (
	"strings"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/remote"
	"github.com/weirsql/weir/internal/sqlclient"
)

func init() {
	remote.Kinds["sql"] = remote.Kind{Keys: append([]string{"driver", "dsn", "table", "query", "markFloats"}, remote.TLSKeys...), New: newSource}
}

// dialect is how a database is asked for many keys at once.
type dialect interface {
	// number returns the float that a column's text spells, or NULL if it spells none.
	number(column string) string
	// mostTuples returns how many keys of so many columns one statement takes.
	mostTuples(columns int) int
	// condition holds for the rows whose key is among the tuples. Its text must not vary much, for it is prepared.
	condition(key []sqlclient.Column, tuples [][]any) (text string, args []any)
	// foreignCharacter reports whether err says that text has a character which the database lacks. That is 0 if it is not named.
	foreignCharacter(err error) (rune, bool)
	// asUnicode returns columns that can be compared with any text, though not through an index.
	asUnicode(key []sqlclient.Column) []sqlclient.Column
	// isDataException reports whether err is due to a value in the table, as with a division by zero in a query.
	isDataException(err error) bool
}

// isDataState reports whether a SQLSTATE is of the standard's classes for a cardinality violation or a data exception.
func isDataState(state string) bool {
	return strings.HasPrefix(state, "21") || strings.HasPrefix(state, "22")
}

var dialects = map[sqlclient.Driver]dialect{sqlclient.Postgres: postgres{}, sqlclient.MySQL: mySQL{}, sqlclient.SQLite: sqLite{}}

type source struct {
	client   *sqlclient.Client
	dialect  dialect
	from     string
	maxBytes int64
	// marksFloats writes a whole float as 21.0.
	marksFloats bool
	database    connect.OnDemand[*database]
}

func newSource(entry *remote.Entry) (remote.Source, error) {
	table, query := entry.Text("table"), entry.Text("query")
	server := sqlclient.Config{
		Driver: entry.Text("driver"), DSN: entry.Text("dsn"), TLS: entry.TLS(), Resolve: entry.Resolve,
		Connections: remote.Connections, Timeout: entry.Timeout,
	}
	if entry.Err() != nil {
		return nil, entry.Err()
	}
	client, err := sqlclient.New(server)
	if err != nil {
		return nil, err
	}
	s := &source{client: client, dialect: dialects[client.Driver], maxBytes: entry.MaxBytes, marksFloats: entry.Value("markFloats") == true}
	s.database.Open = func() *database { return &database{DB: client.Open()} }
	s.from, err = client.From(table, query)
	return s, err
}

func (s *source) Key() string { return "" }
func (s *source) Close()      { s.database.Close() }
