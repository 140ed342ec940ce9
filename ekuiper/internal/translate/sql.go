package translate

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

var (
	// placeholder matches a field in one of eKuiper's SQL templates.
	placeholder = regexp.MustCompile(`\{\{-?\s*\.(\w+)\s*-?\}\}`)
	// keyCondition matches a comparison of a column with a placeholder, and captures both names.
	keyCondition = regexp.MustCompile("(?:\\w+\\.)?[\"`]?(\\w+)[\"`]?\\s*=\\s*'?" + placeholder.String() + "'?")
	// pageLimit matches the end of a statement that limits one poll.
	pageLimit = regexp.MustCompile(`(?i)\s+limit\s+\d+\s*$`)
)

// index is a column by which eKuiper polls, with the value after which it starts. That is empty for none.
type index struct{ column, start string }

func sqlSource(s *stream) reader {
	driver, dsn := s.props.Database(s.place.Data)
	r := reader{endpoint: "endpoint/streamSql", givesRows: true, paces: true}
	r.settings = settings{"driver": driver, "dsn": dsn, "interval": s.interval.String(), "markFloats": true}
	if s.interval <= 0 {
		s.props.Failf("interval", "should be defined")
	}
	var indexes []index
	switch {
	case s.props.Has("templateSqlQueryCfg"):
		s.props.Accept("internalSqlQueryCfg") // the template wins
		p := s.props.Object("templateSqlQueryCfg")
		indexes = readIndexes(p)
		r.settings["query"] = fillTemplate(p, indexes)
	case s.props.Has("internalSqlQueryCfg"):
		p := s.props.Object("internalSqlQueryCfg")
		indexes = readIndexes(p)
		r.settings["query"] = selectFrom(p, indexes)
	default:
		s.props.Failf("internalSqlQueryCfg", "or templateSqlQueryCfg should be defined")
	}
	var cursor []string
	for _, i := range indexes {
		cursor = append(cursor, i.column)
	}
	if len(cursor) > 0 {
		r.settings["cursor"] = cursor
	} else {
		r.settings["repeat"] = true
	}
	return r
}

// readIndexes takes the list indexFields, and the keys of one index beside it, as eKuiper's docs have them.
func readIndexes(p *props.Reader) (indexes []index) {
	entries := []*props.Reader{p}
	entries = append(entries, p.Objects("indexFields")...)
	for _, entry := range entries {
		i := index{column: entry.String("indexField", "")}
		isTime := entry.String("indexFieldType", "") == "DATETIME"
		entry.Accept("dateTimeFormat") // it spells the start, which goes to the database as it is written
		switch start := entry.Value("indexValue").(type) {
		case nil:
		case string:
			i.start = start
		default:
			i.start = strconv.FormatFloat(entry.Float("indexValue", 0), 'f', -1, 64)
			if isTime {
				entry.Failf("indexValue", "must be a time as the database spells it, such as 2025-03-01 08:00:00")
			}
		}
		if i.column != "" {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// selectFrom returns eKuiper's first statement, in which the table and the columns are SQL. The endpoint pages through it.
func selectFrom(p *props.Reader, indexes []index) string {
	query, word := "SELECT * FROM "+p.Required("table"), "WHERE"
	for _, i := range indexes {
		if i.start != "" {
			query += fmt.Sprintf(" %s %s > '%s'", word, i.column, strings.ReplaceAll(i.start, "'", "''"))
			word = "AND"
		}
	}
	if limit := p.Int("limit", 0); limit > 0 && len(indexes) == 0 {
		query += " LIMIT " + strconv.Itoa(limit)
	}
	return query
}

// fillTemplate returns eKuiper's first statement, without its limit on one poll.
func fillTemplate(p *props.Reader, indexes []index) string {
	query := strings.TrimRight(p.Required("templateSql"), "; \t\r\n")
	if len(indexes) > 0 {
		query = pageLimit.ReplaceAllString(query, "")
	}
	query = placeholder.ReplaceAllStringFunc(query, func(field string) string {
		for _, i := range indexes {
			if i.column == placeholder.FindStringSubmatch(field)[1] {
				return cmp.Or(i.start, field)
			}
		}
		return field
	})
	if strings.Contains(query, "{{") {
		p.Failf("templateSql", "cannot be carried over: it may have only {{.NAME}}, for an indexField that has an indexValue")
	}
	return query
}

func sqlTable(s *stream) map[string]any {
	driver, dsn := s.props.Database(s.place.Data)
	table := settings{"source": "sql", "driver": driver, "dsn": dsn, "markFloats": true}
	s.props.Accept("internalSqlQueryCfg") // eKuiper reads it only for a stream
	if !s.props.Has("templateSqlQueryCfg") {
		if s.dataSource == "" {
			s.props.Failf("DATASOURCE", "must name a table")
		}
		table["query"] = "SELECT * FROM " + s.dataSource // which is SQL to eKuiper, so the database folds its letter case
		return table
	}
	// The node adds the conditions on the key itself, with bound parameters.
	p := s.props.Object("templateSqlQueryCfg")
	query := keyCondition.ReplaceAllStringFunc(p.Required("templateSql"), func(condition string) string {
		if names := keyCondition.FindStringSubmatch(condition); names[1] != names[2] {
			return condition
		}
		return "1 = 1"
	})
	if strings.Contains(query, "{{") || pageLimit.MatchString(strings.TrimRight(query, "; \t\r\n")) {
		p.Failf("templateSql", "cannot be carried over: it may have no LIMIT, and a placeholder only as in id = {{.id}}")
	}
	table["query"] = query
	return table
}
