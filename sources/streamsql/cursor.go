package streamsql

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/internal/sqlclient"
)

// cursorColumn is a column whose values make the trip from the database and back unchanged.
// One that was rounded on the way would skip rows, or repeat them for ever.
type cursorColumn struct {
	sqlclient.Column
	driver sqlclient.Driver
}

func newCursorColumn(c sqlclient.Column, driver sqlclient.Driver) (cursorColumn, error) {
	// MySQL sorts an ENUM by its position, and compares it by its text.
	if c.Class == sqlclient.Document || c.Class == sqlclient.BitField || driver == sqlclient.MySQL && (c.TypeName == "ENUM" || c.TypeName == "SET") {
		return cursorColumn{}, fmt.Errorf("the column %s is of type %s, and cannot be a cursor", c.Name, c.TypeName)
	}
	return cursorColumn{c, driver}, nil
}

// exact selects the column for read.
func (c cursorColumn) exact() string {
	switch {
	case c.driver == sqlclient.Postgres:
		return c.SQL + "::text"
	case c.driver == sqlclient.SQLite, c.Class == sqlclient.Integer, c.Class == sqlclient.Binary:
		return c.Selected
	case c.Class == sqlclient.Single, c.Class == sqlclient.Double:
		return c.SQL + " + 0e0"
	}
	return "CAST(" + c.SQL + " AS CHAR)"
}

func (c cursorColumn) read(scanned any) value {
	if text, isBytes := scanned.([]byte); isBytes && c.driver == sqlclient.MySQL && c.Class != sqlclient.Binary {
		return valueOf(string(text))
	}
	return valueOf(scanned)
}

// parameter is the statement's nth, from 1.
func (c cursorColumn) parameter(n int) string {
	if c.driver == sqlclient.Postgres {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// literal returns a number that must be written into the statement. As a parameter, MySQL would
// compare it as a float, and a CAST would cut it: to a signed integer, or to the digits that it names.
func (c cursorColumn) literal(v value) (string, bool) {
	if c.driver != sqlclient.MySQL || c.Class != sqlclient.Unsigned && c.Class != sqlclient.Decimal {
		return "", false
	}
	text := v.text()
	return text, numeral.MatchString(text)
}

var numeral = regexp.MustCompile(`^-?\d+(\.\d+)?([eE][-+]?\d+)?$`)

func (c cursorColumn) holdsIDs() bool {
	return slices.Contains([]sqlclient.Class{sqlclient.Integer, sqlclient.Unsigned, sqlclient.Decimal, sqlclient.Dynamic, sqlclient.DynamicNumber}, c.Class)
}

// parse reads the key start. It checks what MySQL would take for zero in silence.
func (c cursorColumn) parse(text string) (value, error) {
	isNumber := strings.Trim(text, "+-.0123456789eE") == "" && json.Valid([]byte(text))
	whole, err := strconv.ParseInt(text, 10, 64)
	isWhole := isNumber && err == nil
	switch c.Class {
	case sqlclient.Date, sqlclient.Timestamp:
		return c.parseTime(text)
	case sqlclient.Integer, sqlclient.Unsigned, sqlclient.Decimal, sqlclient.Single, sqlclient.Double:
		if !isNumber {
			return "", fmt.Errorf("start is %q, and must be %s, %s or, for the column %s, a number", text, earliest, latest, c.Name)
		}
	case sqlclient.Dynamic, sqlclient.DynamicNumber:
	default:
		return valueOf(text), nil
	}
	if isWhole {
		return valueOf(whole), nil
	}
	if number, err := strconv.ParseFloat(text, 64); isNumber && err == nil && c.Class == sqlclient.Dynamic && c.TypeName == "" {
		return valueOf(number), nil // a column with no type converts nothing
	}
	return valueOf(text), nil
}

func (c cursorColumn) parseTime(text string) (value, error) {
	for _, layout := range []string{"2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z07", time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		t, err := time.Parse(layout, strings.Replace(text, "T", " ", 1))
		if err != nil {
			continue
		}
		text = t.UTC().Format("2006-01-02 15:04:05.999999")
		if c.driver == sqlclient.Postgres {
			text += "+00"
		}
		return valueOf(text), nil
	}
	return "", fmt.Errorf("start is %q, and must be %s, %s or, for the column %s, a time such as 2025-03-01T08:00:00Z", text, earliest, latest, c.Name)
}
