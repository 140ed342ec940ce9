// Package streamsql registers endpoint/streamSql, which polls a table in PostgreSQL, MySQL or SQLite by a cursor column.
//
//	import _ "github.com/weirsql/weir/sources/streamsql"
package streamsql

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamSql"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from a SQL table",
		Desc:     "Polls a table in PostgreSQL, MySQL or SQLite for the rows that are past a cursor.",
		Defaults: defaults, Prepare: prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Driver      string   `json:"driver" label:"Database" required:"true" desc:"The kind of database" component:"{\"type\":\"select\",\"options\":[{\"label\":\"PostgreSQL\",\"value\":\"postgres\"},{\"label\":\"MySQL or MariaDB\",\"value\":\"mysql\"},{\"label\":\"SQLite\",\"value\":\"sqlite\"}]}"`
	DSN         string   `json:"dsn" label:"DSN" required:"true" desc:"postgres://user:password@host/database, user:password@tcp(host:3306)/database, or the path of a SQLite file"`
	Table       string   `json:"table" label:"Table" desc:"A table or a view, perhaps with its schema" component:"{\"requiredUnless\":\"query\"}"`
	Query       string   `json:"query" label:"Query" desc:"In place of the table: a SELECT with no parameters" component:"{\"type\":\"codeEditor\",\"language\":\"sql\"}"`
	Cursor      []string `json:"cursor" label:"Cursor" desc:"A column that rises as rows are added, such as an id or a time. Further columns order its ties" component:"{\"requiredUnless\":\"repeat\"}"`
	Repeat      bool     `json:"repeat" label:"Repeat" desc:"In place of a cursor: reads all the rows again at each interval"`
	Key         []string `json:"key" label:"Key" desc:"The columns that tell apart rows with the same cursor. By default, all of them"`
	Start       string   `json:"start" label:"Start" desc:"Where to begin when there is no position: earliest, latest, or a value of the cursor"`
	Interval    string   `json:"interval" label:"Interval" desc:"How often to look for new rows"`
	Settle      string   `json:"settle" label:"Settle" desc:"How long new rows wait for earlier ones that are not yet committed, so that they keep their order. By default 1s, or the interval if that is shorter"`
	StateDir    string   `json:"stateDir" label:"State folder" desc:"Where the position is kept. By default, with the state of the nodes"`
	Topic       string   `json:"topic" label:"Topic" desc:"The messages' type and topic. By default, the table's name"`
	MarkFloats  bool     `json:"markFloats" label:"Mark floats" desc:"Writes a whole float as 21.0, so that it is told from an integer"`
	Timeout     string   `json:"timeout" label:"Timeout" desc:"For one statement, connecting included"`
	CAFile      string   `json:"caFile" label:"CA file" desc:"For MySQL: the authority that signed the server's certificate, if the system does not know it"`
	CertFile    string   `json:"certFile" label:"Certificate file" desc:"For a MySQL server that demands a certificate of its clients"`
	CertKeyFile string   `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

const earliest, latest = "earliest", "latest"

func defaults() config { return config{Start: earliest, Interval: "1s", Timeout: "10s"} }

// table is a checked configuration.
type table struct {
	config
	host                      *source.Host
	client                    *sqlclient.Client
	from                      string
	interval, settle, timeout time.Duration
}

func prepare(c config, host *source.Host) (_ source.Source, err error) {
	c.Cursor, c.Key = sqlclient.ColumnNames(c.Cursor), sqlclient.ColumnNames(c.Key)
	c.Start, c.Topic = cmp.Or(c.Start, earliest), cmp.Or(c.Topic, c.Table, "sql")
	t := &table{config: c, host: host}
	if err := t.readDurations(); err != nil {
		return nil, err
	}
	resolve := hostpath.Resolver(host.Properties)
	t.client, err = sqlclient.New(sqlclient.Config{
		Driver: c.Driver, DSN: c.DSN, Connections: 1, Timeout: t.timeout,
		TLS: connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}, Resolve: resolve,
	})
	if err != nil {
		return nil, err
	}
	t.from, err = t.client.From(c.Table, c.Query)
	if err != nil {
		return nil, err
	}
	if c.Repeat && (len(c.Cursor)+len(c.Key) > 0 || c.Start != earliest) {
		return nil, errors.New("repeat reads every row each time, so it cannot go with cursor, key or start")
	}
	if len(c.Cursor) == 0 && !c.Repeat {
		return nil, errors.New("cursor is required: a column that rises as rows are added, such as an id or a time")
	}
	if c.StateDir != "" {
		if _, err := resolve(c.StateDir); err != nil {
			return nil, fmt.Errorf("stateDir: %w", err)
		}
	}
	return t, nil
}

func (t *table) readDurations() (err error) {
	t.timeout, err = source.Duration("timeout", t.Timeout, defaults().Timeout)
	if err != nil {
		return err
	}
	t.interval, err = source.Duration("interval", t.Interval, defaults().Interval)
	if err != nil {
		return err
	}
	if none, err := time.ParseDuration(t.Settle); err == nil && none == 0 {
		return nil
	}
	t.settle, err = source.Duration("settle", t.Settle, min(t.interval, time.Second).String())
	return err
}

// about says what a position is in. It leaves out the DSN, so that a password or an address can change.
func (t *table) about() string {
	rows := t.Table
	if rows == "" { // a query may hold a secret
		rows = fmt.Sprintf("query %08x", crc32.ChecksumIEEE([]byte(strings.Join(strings.Fields(strings.TrimRight(t.Query, "; \t\r\n")), " "))))
	}
	return fmt.Sprintf("%s %s by %s", t.client.Driver, rows, t.Cursor[0])
}
