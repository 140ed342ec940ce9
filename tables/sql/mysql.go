package sql

import (
	"errors"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weirsql/weir/internal/sqlclient"
)

type mySQL struct{}

// Other text would count as 0, and without CONCAT an ENUM as its position.
func (mySQL) number(column string) string {
	return "CASE WHEN " + column + " REGEXP '^[[:space:]]*[-+]?[.0-9]' THEN CONCAT(" + column + ") + 0e0 END"
}

// The protocol counts parameters in 16 bits.
func (mySQL) mostTuples(columns int) int { return tuplesWithin(65_535, columns) }

func (mySQL) condition(key []sqlclient.Column, tuples [][]any) (string, []any) {
	columns, list, args := placeholders(key, tuples)
	for i, arg := range args {
		if t, isTime := arg.(time.Time); isTime && t.IsZero() { // which the driver would send as 0000-00-00
			args[i] = t.Format(time.DateTime)
		}
	}
	return columns + " IN (" + list + ")", args
}

// Each column has a character set of its own, so no character is foreign to them all.
func (mySQL) foreignCharacter(err error) (rune, bool) {
	const twoCollations, threeCollations, manyCollations, impossibleConversion = 1267, 1270, 1271, 3988
	var refusal *mysql.MySQLError
	return 0, errors.As(err, &refusal) && slices.Contains([]uint16{twoCollations, threeCollations, manyCollations, impossibleConversion}, refusal.Number)
}

func (mySQL) isDataException(err error) bool {
	var refusal *mysql.MySQLError
	return errors.As(err, &refusal) && isDataState(string(refusal.SQLState[:]))
}

func (mySQL) asUnicode(key []sqlclient.Column) []sqlclient.Column {
	key = slices.Clone(key)
	for i, c := range key {
		if c.Class == sqlclient.Text {
			key[i].SQL = "CONVERT(" + c.SQL + " USING utf8mb4) COLLATE utf8mb4_bin"
		}
	}
	return key
}
