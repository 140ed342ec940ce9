package sqlclient

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

type mySQL struct{}

func (mySQL) connector(c Config) (driver.Connector, error) {
	config, err := mysql.ParseDSN(c.DSN)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, config.Net) {
		return nil, errors.New("dsn must have the form user:password@tcp(host:port)/database?tls=true")
	}
	if err := c.TLS.Apply(config.TLS, c.Resolve); err != nil {
		return nil, err
	}
	config.ParseTime, config.Logger = true, new(mysql.NopLogger) // what it would log comes back as an error
	config.InterpolateParams, config.MultiStatements, config.AllowAllFiles, config.ColumnsWithAlias = false, false, false, false
	// Closing a statement takes no context.
	config.ReadTimeout, config.WriteTimeout = c.Timeout, c.Timeout
	if _, chosen := config.Params["time_zone"]; !chosen && config.Loc == time.UTC {
		if config.Params == nil {
			config.Params = map[string]string{}
		}
		config.Params["time_zone"] = "'+00:00'" // or a TIMESTAMP would come in the server's zone, and be read as UTC
	}
	return mysql.NewConnector(config)
}

func (mySQL) quote(name string) string { return quoted(name, "`") }

func (mySQL) classOf(typeName string) Class {
	switch typeName {
	case "UNSIGNED BIGINT":
		return Unsigned
	case "BIT":
		return BitField
	case "DECIMAL":
		return Decimal
	case "FLOAT":
		return Single
	case "DOUBLE":
		return Double
	case "DATE":
		return Date
	case "DATETIME", "TIMESTAMP":
		return Timestamp
	case "JSON":
		return Document
	}
	switch {
	case strings.HasSuffix(typeName, "INT"), typeName == "YEAR":
		return Integer
	case strings.HasSuffix(typeName, "BLOB"), strings.HasSuffix(typeName, "BINARY"), typeName == "GEOMETRY", typeName == "VECTOR":
		return Binary
	}
	return Text
}

// A date with no month or day, such as 0000-00-00, is NULL. The driver would give another date for it.
func (mySQL) selected(c Column) string {
	if c.Class == Date || c.Class == Timestamp {
		return "CASE WHEN MONTH(" + c.SQL + ") > 0 AND DAYOFMONTH(" + c.SQL + ") > 0 THEN " + c.SQL + " END"
	}
	return c.SQL
}

func (mySQL) primaryKey(schema, table string) (string, []any) {
	return "SELECT column_name FROM information_schema.statistics WHERE index_name = 'PRIMARY' AND table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?", []any{schema, table}
}

// UniqueIndexesInMySQL returns the columns of each of a table's, by its name. A column of which an index has only a prefix is "".
func UniqueIndexesInMySQL(ctx context.Context, db *sql.DB, table string) (map[string][]string, error) {
	const text = "SELECT index_name, COALESCE(CASE WHEN sub_part IS NULL THEN column_name END, '') FROM information_schema.statistics " +
		"WHERE non_unique = 0 AND table_schema = COALESCE(NULLIF(?, ''), DATABASE()) AND table_name = ?"
	parts := append([]string{""}, strings.Split(table, ".")...)
	rows, err := db.QueryContext(ctx, text, parts[len(parts)-2], parts[len(parts)-1])
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	indexes := map[string][]string{}
	for rows.Next() {
		var index, column string
		if err := rows.Scan(&index, &column); err != nil {
			return nil, err
		}
		indexes[index] = append(indexes[index], column)
	}
	return indexes, rows.Err()
}
