package streamtosql

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/sqlclient"
)

// mostExact is the largest whole number from which a float64 starts to skip some.
const mostExact = 1 << 53

// bind returns a JSON value as a statement's parameter for a column.
func bind(value []byte, column *sqlclient.Column) (any, error) {
	switch first := value[0]; {
	case first == 'n':
		return nil, nil
	case column.Class == sqlclient.Document:
		return string(value), nil
	case holdsText(column):
		return sink.Text(value), nil
	case first == 't' || first == 'f':
		return first == 't', nil
	case column.Class == sqlclient.Timestamp:
		return bindTime(value)
	case first == '"' || first == '[' || first == '{':
		return sink.Text(value), nil
	}
	return bindNumber(string(value), column.Class)
}

// numberClasses are those of the columns that hold only numbers.
var numberClasses = []sqlclient.Class{sqlclient.Integer, sqlclient.Unsigned, sqlclient.BitField, sqlclient.Decimal, sqlclient.Single, sqlclient.Double}

var numberText = regexp.MustCompile(`^"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"$`)

// checkComparable refuses other text for a column of numbers. In a condition MySQL would read "pump" as 0, and find that row.
func checkComparable(value []byte, column *sqlclient.Column) error {
	if value[0] == '"' && slices.Contains(numberClasses, column.Class) && !numberText.Match(value) {
		return fmt.Errorf("%.40s is not a number", value)
	}
	return nil
}

// sqliteText matches the types to which SQLite gives the affinity of text.
var sqliteText = regexp.MustCompile(`(?i)CHAR|CLOB|TEXT`)

func holdsText(column *sqlclient.Column) bool {
	return column.Class == sqlclient.Text || column.Class == sqlclient.Dynamic && (column.TypeName == "TEXT" || column.TypeName != "" && sqliteText.MatchString(column.TypeName))
}

// bindTime leaves text with no offset to the database.
func bindTime(value []byte) (any, error) {
	at, err := sink.Time(value)
	if err != nil && value[0] == '"' {
		return sink.Text(value), nil
	}
	return at.UTC().Round(time.Microsecond), err
}

func bindNumber(text string, class sqlclient.Class) (any, error) {
	if class == sqlclient.Decimal {
		return text, nil
	}
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	switch isWhole := class == sqlclient.Integer || class == sqlclient.Unsigned; {
	case err != nil:
		return nil, fmt.Errorf("%.40s is too large a number", text)
	case isWhole && number != math.Trunc(number): // which MySQL would round without a word
		return nil, fmt.Errorf("%.40s is not a whole number", text)
	case isWhole && math.Abs(number) >= mostExact:
		return text, nil
	}
	return number, nil
}

// typeFor returns the type of a new column whose first value is this.
// A whole number gets a float, since a mean of 22 may be followed by one of 21.5, unless it has too many digits for that.
func typeFor(value []byte, driver sqlclient.Driver, isKey bool) string {
	whole, err := strconv.ParseInt(string(value), 10, 64)
	switch first := value[0]; {
	case first == 't' || first == 'f':
		return "BOOLEAN"
	case (first == '[' || first == '{') && !isKey:
		return map[sqlclient.Driver]string{sqlclient.Postgres: "JSONB", sqlclient.MySQL: "JSON", sqlclient.SQLite: "TEXT"}[driver]
	case strings.IndexByte(`"[{`, first) >= 0:
		return textType(driver, isKey)
	case driver == sqlclient.SQLite: // where a column with no type keeps each value as it is
		return ""
	case err == nil && (whole >= mostExact || whole <= -mostExact):
		return "BIGINT"
	}
	return "DOUBLE PRECISION"
}

func textType(driver sqlclient.Driver, isKey bool) string {
	switch {
	case driver != sqlclient.MySQL:
		return "TEXT"
	case isKey: // by the usual collation, two keys that differ in letter case would be one
		return "VARCHAR(191) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
	}
	return "MEDIUMTEXT CHARACTER SET utf8mb4"
}

// systemColumns are those that every table of PostgreSQL has.
var systemColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

// canName reports whether every database takes a name for a column, and keeps it whole.
func canName(name string) bool {
	const mostBytes, lastOfMySQL = 63, 0xFFFF
	return name != "" && len(name) <= mostBytes && strings.TrimSpace(name) == name && !slices.Contains(systemColumns, name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r > lastOfMySQL })
}
