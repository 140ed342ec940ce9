package action

import (
	"slices"
	"strings"
)

func sqlSink(a *action) Node {
	driver, dsn := a.Database(a.Data)
	s := settings{"driver": driver, "dsn": dsn, "table": unquoteName(a.Required("table"), driver), "followChanges": "never"}
	opField, keyField := a.String("rowkindField", ""), a.String("keyField", "")
	if opField != "" && keyField == "" {
		a.Failf("keyField", "is required when rowkindField is set")
	}
	if opField != "" {
		s["opField"], s["key"] = opField, []string{keyField}
	}
	node := a.withRows("x/streamToSql", s)
	if !a.MarksFloats { // sorting also writes 21.0 as 21, which a column of integers takes
		delete(s, "sortKeys")
	}
	if fields, areChosen := s["keepFields"].([]string); areChosen {
		s["columns"] = fields
		kept := slices.Clone(fields)
		for _, name := range []string{opField, keyField} {
			if opField != "" && !slices.Contains(kept, name) {
				kept = append(kept, name)
			}
		}
		s["keepFields"] = kept
	}
	return node
}

// unquoteName returns the name that a database reads in one which eKuiper puts into its statements as it is.
func unquoteName(name, driver string) string {
	if strings.Contains(name, "{{") {
		return name
	}
	parts := strings.Split(name, ".")
	for i, part := range parts {
		parts[i] = strings.Trim(part, "\"`[]")
		if driver == "postgres" && parts[i] == part {
			parts[i] = strings.ToLower(part)
		}
	}
	return strings.Join(parts, ".")
}
