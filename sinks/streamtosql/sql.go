// Package streamtosql registers x/streamToSql, the RuleGo node that writes rows to PostgreSQL, MySQL or SQLite:
//
//	import _ "github.com/weirsql/weir/sinks/streamtosql"
package streamtosql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/verbatim"
)

// Type is the node's type in a chain.
const Type = "x/streamToSql"

type config struct {
	Driver      string   `json:"driver" label:"Driver" required:"true" component:"{\"type\":\"select\",\"options\":[{\"label\":\"postgres\",\"value\":\"postgres\"},{\"label\":\"mysql\",\"value\":\"mysql\"},{\"label\":\"sqlite\",\"value\":\"sqlite\"}]}"`
	DSN         string   `json:"dsn" label:"DSN" required:"true" desc:"The server's address and credentials, or the path of a SQLite file"`
	Table       string   `json:"table" template:"true" label:"Table" required:"true"`
	Key         []string `json:"key" label:"Key" desc:"A row replaces the one that has the same values in these columns. For a live table, the default is its key"`
	Columns     []string `json:"columns" label:"Columns" desc:"Those to write. By default, all"`
	OpField     string   `json:"opField" label:"Operation field" desc:"A field that says what a row does: insert, which is the default, or update, upsert or delete by the key"`
	CreateTable bool     `json:"createTable" label:"Create the table" desc:"Makes the table if it is missing, and adds the columns that it lacks"`
	CAFile      string   `json:"caFile" label:"CA file" desc:"For MySQL: the authority that signed the server's certificate"`
	CertFile    string   `json:"certFile" label:"Certificate file" desc:"For a MySQL server that demands a certificate of its clients"`
	CertKeyFile string   `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`
}

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to SQL", Description: "Writes each row to a table of PostgreSQL, MySQL or SQLite, once.",
	FollowsChanges: true, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (sink.Writer, error) {
	client, err := sqlclient.New(sqlclient.Config{
		Driver: c.Driver, DSN: c.DSN, Writes: true, Connections: 1, Timeout: host.Timeout,
		TLS: connect.TLSFiles{CAFile: c.CAFile, CertFile: c.CertFile, CertKeyFile: c.CertKeyFile}, Resolve: hostpath.Resolver(host.Config.Properties),
	})
	if err != nil {
		return nil, err
	}
	w := &writer{client: client, tables: map[string]*table{}}
	w.model = table{client: client, key: sqlclient.ColumnNames(c.Key), chosen: sqlclient.ColumnNames(c.Columns), creates: c.CreateTable, opField: c.OpField}
	if err := w.model.check(host.FollowsAlways); err != nil {
		return nil, err
	}
	w.name, err = host.Template("table", c.Table)
	if err != nil {
		return nil, err
	}
	if _, err := client.Table(strings.Join(w.name.Literals, "x")); err != nil {
		return nil, err
	}
	// The receipts lie in the table's schema, where the user is likeliest to have rights.
	start := w.name.Literals[0]
	w.receipts, err = client.Table(start[:strings.LastIndexByte(start, '.')+1] + receiptsTable)
	w.step = stream.StepOf(verbatim.Restore(c.Table))
	return w, err
}

func (t *table) check(followsAlways bool) error {
	switch {
	case followsAlways && len(t.key) == 0:
		return errors.New("followChanges is always, so key must say which row a row replaces or deletes")
	case t.opField != "" && len(t.key) == 0:
		return errors.New("opField is set, so key must say which row a row updates or deletes")
	case t.opField != "":
		return nil
	}
	for _, column := range t.key {
		if len(t.chosen) > 0 && !hasName(t.chosen, column) {
			return fmt.Errorf("key has %q, which is not among columns", column)
		}
	}
	return nil
}
