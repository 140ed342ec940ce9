package sql

import (
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirsql/weir/internal/remote"
)

type mySQL struct{}

func (mySQL) connector(dsn string, entry *remote.Entry) (driver.Connector, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil || !slices.Contains([]string{"tcp", "tcp4", "tcp6", "unix"}, config.Net) {
		return nil, errors.New("dsn must have the form user:password@tcp(host:port)/database?tls=true")
	}
	if err := entry.TLS().Apply(config.TLS, entry.Resolve); err != nil {
		return nil, err
	}
	config.ParseTime, config.Logger = true, new(mysql.NopLogger) // what it would log comes back as an error
	config.InterpolateParams, config.MultiStatements, config.AllowAllFiles, config.ColumnsWithAlias = false, false, false, false
	// Closing a statement takes no context.
	config.ReadTimeout, config.WriteTimeout = entry.Timeout, entry.Timeout
	if _, chosen := config.Params["time_zone"]; !chosen && config.Loc == time.UTC {
		if config.Params == nil {
			config.Params = map[string]string{}
		}
		config.Params["time_zone"] = "'+00:00'" // or a TIMESTAMP would come in the server's zone, and be read as UTC
	}
	return mysql.NewConnector(config)
}

func (mySQL) quote(name string) string { return quoted(name, "`") }

func (mySQL) classOf(typeName string) class {
	switch typeName {
	case "UNSIGNED BIGINT":
		return unsigned
	case "BIT":
		return bitField
	case "DECIMAL":
		return decimal
	case "FLOAT":
		return single
	case "DOUBLE":
		return double
	case "DATE":
		return date
	case "DATETIME", "TIMESTAMP":
		return timestamp
	case "JSON":
		return document
	}
	switch {
	case strings.HasSuffix(typeName, "INT"), typeName == "YEAR":
		return integer
	case strings.HasSuffix(typeName, "BLOB"), strings.HasSuffix(typeName, "BINARY"), typeName == "GEOMETRY", typeName == "VECTOR":
		return binary
	}
	return text
}

func (mySQL) selected(c column) string { return c.sql }

// The protocol counts parameters in 16 bits.
func (mySQL) mostTuples(columns int) int { return tuplesWithin(65_535, columns) }

func (mySQL) condition(key []column, tuples [][]any) (string, []any) {
	columns, list, args := placeholders(key, tuples)
	return columns + " IN (" + list + ")", args
}

// isForeignText reports whether a key has a character that its column's character set lacks, which fails the whole statement.
func isForeignText(err error) bool {
	const twoCollations, threeCollations, manyCollations, impossibleConversion = 1267, 1270, 1271, 3988
	var refusal *mysql.MySQLError
	return errors.As(err, &refusal) && slices.Contains([]uint16{twoCollations, threeCollations, manyCollations, impossibleConversion}, refusal.Number)
}

// asUnicode returns columns that can be compared with any text, though not through an index.
func asUnicode(key []column) []column {
	key = slices.Clone(key)
	for i, c := range key {
		if c.class == text {
			key[i].sql = "CONVERT(" + c.sql + " USING utf8mb4) COLLATE utf8mb4_bin"
		}
	}
	return key
}
