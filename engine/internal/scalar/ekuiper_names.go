package scalar

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// ekuiperNames gives our name for each function that eKuiper has under another.
var ekuiperNames = map[string]string{
	"cardinality":     "array_length",
	"cur_date":        "current_date",
	"cur_time":        "current_time",
	"day_of_month":    "day",
	"day_of_week":     "dayofweek",
	"day_of_year":     "dayofyear",
	"format_time":     "date_format",
	"from_unix_time":  "from_unixtime",
	"isnull":          "is_null",
	"keys":            "object_keys",
	"local_time":      "now",
	"local_timestamp": "now",
	"numbytes":        "octet_length",
	"parse_json":      "from_json",
	"regexp_substr":   "regexp_substring",
	"values":          "object_values",
}

// arityHints say what to write where eKuiper's function of the same name takes other arguments.
var arityHints = map[string]string{
	"date_diff": "name the unit, as in date_diff(a, b, 'day')",
	"now":       "for text, write date_format(now(), 'yyyy-MM-dd HH:mm:ss.SSS')",
}

var (
	// ekuiperField finds the runs of letters that stand for a part of a time in eKuiper's layouts.
	ekuiperField = regexp.MustCompile(`G+|Y+|y+|M+|D+|d+|E+|H+|h+|a+|m+|s+|S+|z+|Z+|X+|\\`)
	sharedFields = strings.Fields("YYYY yyyy YY yy MM dd HH mm ss")
)

// checkSharedLayout refuses a layout of format_time that date_format would read in another way.
func checkSharedLayout(layout syntax.Expr) {
	const hint = "use only yyyy, yy, MM, dd, HH, mm and ss, or write date_format"
	text, _ := syntax.Constant(layout)
	fields := ekuiperField.FindAllString(text.Text(), -1)
	if text.Kind() != value.KindText || len(fields) == 0 {
		syntax.RefuseWithHint(layout.Pos(), hint, "format_time takes a constant layout, such as 'yyyy-MM-dd'")
	}
	for _, field := range fields {
		if !slices.Contains(sharedFields, field) {
			syntax.RefuseWithHint(layout.Pos(), hint, "format_time has no field %.20s", field)
		}
	}
}
