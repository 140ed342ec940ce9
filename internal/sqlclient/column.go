package sqlclient

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Column is one of a table's or a query's.
type Column struct {
	Name, TypeName string
	Class          Class
	// SQL names it in a condition, and Selected fetches it for RowJSON.
	SQL, Selected string
}

// Class is how a column's values are compared and read.
type Class uint8

// The classes. A type that has no other is Text.
const (
	Text Class = iota
	PaddedText
	Integer
	Unsigned
	BitField
	Decimal
	Single
	Double
	Boolean
	UUID
	Date
	Timestamp
	Binary
	Document
	// Dynamic columns, SQLite's, can hold a value of any type.
	Dynamic
	// DynamicNumber columns can too, but store text that spells a number as that number.
	DynamicNumber
)

// TimeLayout is that of the column's times in a row.
func (c Column) TimeLayout() string {
	if c.Class == Date {
		return time.DateOnly
	}
	return time.RFC3339Nano
}

// Describe returns the columns of what From has given.
func (c *Client) Describe(ctx context.Context, db *sql.DB, from string) ([]Column, error) {
	columns, err := c.listColumns(ctx, db, from)
	if err == nil && c.Driver == Postgres {
		err = findArrays(ctx, db, from, columns)
	}
	for i := range columns {
		columns[i].Selected = c.dialect.selected(columns[i])
	}
	return columns, err
}

func (c *Client) listColumns(ctx context.Context, db *sql.DB, from string) (columns []Column, _ error) {
	// Unprepared, PostgreSQL would run each of several statements in a query.
	statement, err := db.PrepareContext(ctx, "SELECT * FROM "+from+" WHERE 1 = 0")
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	rows, err := statement.QueryContext(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	described, err := rows.ColumnTypes()
	for _, d := range described {
		if slices.ContainsFunc(columns, func(earlier Column) bool { return earlier.Name == d.Name() }) {
			return nil, fmt.Errorf("two columns are named %s", d.Name())
		}
		column := Column{Name: d.Name(), TypeName: d.DatabaseTypeName(), SQL: "t." + c.dialect.quote(d.Name())}
		column.Class = c.dialect.classOf(column.TypeName)
		columns = append(columns, column)
	}
	return columns, err
}

// PrimaryKey returns the names of a table's, and none for a view or a table that has none.
func (c *Client) PrimaryKey(ctx context.Context, db *sql.DB, table string) (names []string, _ error) {
	parts := append([]string{""}, strings.Split(table, ".")...)
	text, args := c.dialect.primaryKey(parts[len(parts)-2], parts[len(parts)-1])
	rows, err := db.QueryContext(ctx, text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}

// ColumnNames returns the names in a configured list, where one element may hold several, as "ts, id" does.
func ColumnNames(list []string) (names []string) {
	for name := range strings.SplitSeq(strings.Join(list, ","), ",") {
		if name := strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
