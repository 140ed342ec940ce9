// Package sql lets Weir's nodes join tables that are looked up in PostgreSQL, MySQL, MariaDB or SQLite, with "source": "sql":
//
//	import _ "github.com/weirsql/weir/tables/sql"
package sql

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/remote"
)

func init() {
	remote.Kinds["sql"] = remote.Kind{Keys: append([]string{"driver", "dsn", "table", "query"}, remote.TLSKeys...), New: newSource}
}

// dialect is what differs between databases.
type dialect interface {
	// connector checks a DSN, and connects to nothing. Its errors never quote the DSN.
	connector(dsn string, entry *remote.Entry) (driver.Connector, error)
	quote(name string) string
	classOf(typeName string) class
	// selected returns the expression that fetches a column.
	selected(c column) string
	// mostTuples returns how many keys of so many columns one statement takes.
	mostTuples(columns int) int
	// condition holds for the rows whose key is among the tuples. Its text must not vary much, for it is prepared.
	condition(key []column, tuples [][]any) (text string, args []any)
}

var dialects = map[string]dialect{
	"postgres": postgres{}, "postgresql": postgres{}, "mysql": mySQL{}, "mariadb": mySQL{}, "sqlite": sqLite{}, "sqlite3": sqLite{},
}

type source struct {
	dialect dialect
	// from is the table or the query, named t.
	from     string
	maxBytes int64
	database connect.OnDemand[*database]
}

func newSource(entry *remote.Entry) (remote.Source, error) {
	name, dsn, table, query := entry.Text("driver"), entry.Text("dsn"), entry.Text("table"), strings.TrimRight(entry.Text("query"), "; \t\r\n")
	s := &source{dialect: dialects[name], maxBytes: entry.MaxBytes}
	switch entry.TLS(); {
	case entry.Err() != nil:
		return nil, entry.Err()
	case s.dialect == nil:
		return nil, errors.New("driver must be postgres, mysql or sqlite")
	case dsn == "":
		return nil, errors.New("dsn is required")
	case (table == "") == (query == ""):
		return nil, errors.New("give either table or query")
	case query != "":
		s.from = "(\n" + query + "\n) t" // the query may end in a comment
	default:
		parts := strings.Split(table, ".")
		if slices.Contains(parts, "") || strings.Contains(table, "\x00") {
			return nil, fmt.Errorf("table is %q, and must be a name, or a schema and a name with a dot between them", table)
		}
		for i, part := range parts {
			parts[i] = s.dialect.quote(part)
		}
		s.from = strings.Join(parts, ".") + " t"
	}
	connector, err := s.dialect.connector(dsn, entry)
	s.database.Open = func() *database {
		db := sql.OpenDB(connector)
		db.SetMaxOpenConns(remote.Connections)
		db.SetMaxIdleConns(remote.Connections)
		db.SetConnMaxLifetime(connectionLife)
		return &database{DB: db}
	}
	return s, err
}

// connectionLife is shorter than firewalls let a connection idle, and is how soon a replaced SQLite file is seen.
const connectionLife = 3 * time.Minute

func (s *source) Key() string { return "" }
func (s *source) Close()      { s.database.Close() }

func quoted(name, mark string) string { return mark + strings.ReplaceAll(name, mark, mark+mark) + mark }
