package dialect

import (
	"maps"
	"strings"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// rewritten are the functions of eKuiper's that become another expression, or that other parts of the translation see to.
var rewritten = map[string]rewriting{
	"now":               clock("The time at which the row is processed, as text with so many decimals", "yyyy-MM-dd HH:mm:ss"),
	"current_timestamp": clock("As now", "yyyy-MM-dd HH:mm:ss"),
	"local_time":        clock("As now", "yyyy-MM-dd HH:mm:ss"),
	"local_timestamp":   clock("As now", "yyyy-MM-dd HH:mm:ss"),
	"cur_time":          clock("The time of day of now", "HH:mm:ss"),
	"current_time":      clock("As cur_time", "HH:mm:ss"),
	"cur_date":          {"scalar", "", "The date of now", writingNow("yyyy-MM-dd")},
	"current_date":      {"scalar", "", "As cur_date", writingNow("yyyy-MM-dd")},
	"rule_id":           {"scalar", "", "The id of the rule", (*rule).id},
	"props":             {"scalar", "text", "With et, tstamp() as text; with snowflake, a new id", property},
	"extract":           {"scalar", "object", "A column for each member of the object", extract},
	"count":             {"aggregate", "value", "Number of values that are not NULL, or of rows", nil},

	"last_hit_count":     {"analytic", "", "Number of earlier rows that passed WHERE", marked},
	"last_hit_time":      {"analytic", "", "Time of the last row that passed WHERE, in milliseconds since 1970, or 0", marked},
	"last_agg_hit_count": {"aggregate", "", "Number of earlier results that passed HAVING", marked},
	"last_agg_hit_time":  {"aggregate", "", "Time of the last result that passed HAVING, in milliseconds since 1970, or 0", marked},
	"changed_cols":       {"analytic", "text, boolean, value, …", "A column, after a prefix, for each value that has changed; true passes over NULL", changedColumns},

	"unnest":         {"scalar", "array", "One result row for each element", nil},
	"meta":           {"scalar", "key", "A value of the message's metadata", nil},
	"mqtt":           {"scalar", "key", "The topic or the messageid of the message", nil},
	"event_time":     {"window", "", "The time of the row or of the window, in milliseconds since 1970", nil},
	"window_start":   {"window", "", "Start of the window, in milliseconds since 1970", nil},
	"window_end":     {"window", "", "End of the window, in milliseconds since 1970", nil},
	"window_trigger": {"window", "", "The time at which the window was triggered, in milliseconds since 1970", nil},
	"row_number":     {"window", "", "The row's position among the results of its message or window, from 1", nil},
}

type rewriting struct {
	kind        string
	parameters  scalar.Parameters
	description string
	// rewrite is nil where the call stays as it is.
	rewrite func(*rule, *syntax.Call) syntax.Expr
}

// refused says, for each function of eKuiper's that has no meaning here, why not and what to write.
var refused = map[string]struct{ cause, hint string }{
	"delay": {
		"it stops the whole rule while it waits, and a query here never sleeps",
		"select its second argument and, if the results must wait, put RuleGo's delay node after the query",
	},
	"get_keyed_state": {
		"it reads eKuiper's own store of external state, which Weir does not have",
		"declare a lookup table over that Redis or SQL database, and join it",
	},
}

var aggregates, analytics = aggregate.EKuiperDocs(), analytic.EKuiperDocs()

// Functions describes eKuiper's functions that the dialect has, by kind and then by name.
func Functions() map[string]map[string]scalar.Doc {
	all := map[string]map[string]scalar.Doc{"scalar": scalar.EKuiperDocs(), "aggregate": maps.Clone(aggregates), "analytic": maps.Clone(analytics), "window": {}}
	for name, r := range rewritten {
		all[r.kind][name] = scalar.Doc{Arguments: r.parameters.String(), Description: r.description}
	}
	return all
}

// HasFunction reports whether eKuiper has a built-in function of a name, which is in lower case.
func HasFunction(name string) bool {
	return scalar.IsEKuipers(name) || aggregates[name].Description != "" || analytics[name].Description != "" || rewritten[name].kind != ""
}

// MayReadToday reports whether a function may read text such as 15:04, whose date is that of the clock.
func MayReadToday(name string) bool { return scalar.ReadsTime(syntax.EKuiperPrefix + name) }

// call returns the expression that means what the call means in eKuiper. Its arguments have been translated.
// A function that eKuiper lacks keeps the meaning that it has in our own SQL.
func (r *rule) call(call *syntax.Call) syntax.Expr {
	name := call.Name
	if refusal, isRefused := refused[name]; isRefused {
		syntax.RefuseWithHint(call.Span, refusal.hint, "%s is not supported: %s", name, refusal.cause)
	}
	switch {
	case scalar.IsEKuipers(name):
		r.readBytes(call)
	case aggregates[name].Description != "":
		scalar.Parameters(aggregates[name].Arguments).Check(call)
	case analytics[name].Description != "":
		moveWhen(call)
	case rewritten[name].kind != "":
		function := rewritten[name]
		function.parameters.Check(call)
		if function.rewrite == nil {
			return call
		}
		return function.rewrite(r, call)
	default:
		return call
	}
	return marked(r, call)
}

// marked makes a call one of the function that gives what eKuiper's does.
func marked(_ *rule, call *syntax.Call) syntax.Expr {
	call.Name = syntax.EKuiperPrefix + call.Name
	return call
}

func newCall(at syntax.Span, name string, args ...syntax.Expr) *syntax.Call {
	return &syntax.Call{Span: at, Name: name, Args: args}
}

func textAt(at syntax.Span, text string) syntax.Expr {
	return &syntax.Literal{Span: at, Value: value.Text(text)}
}

// moveWhen makes the WHEN of an analytic call its FILTER. With our WHEN, a row that does not count would repeat the last result.
// The call keeps an OVER, so that the OVER of another call is not thought to cover it.
func moveWhen(call *syntax.Call) {
	if call.Over == nil {
		call.Over = &syntax.Over{Span: call.Span}
	}
	call.Filter, call.Over.When = call.Over.When, nil
}

func clock(description, layout string) rewriting {
	return rewriting{"scalar", "[integer]", description, writingNow(layout)}
}

func writingNow(layout string) func(*rule, *syntax.Call) syntax.Expr {
	return func(_ *rule, call *syntax.Call) syntax.Expr {
		const mostDecimals = 6
		fraction := ""
		for _, arg := range call.Args {
			decimals, isConstant := syntax.Constant(arg)
			if !isConstant {
				syntax.Refuse(arg.Pos(), "the decimals of %s must be a constant from 0 to %d", call.Name, mostDecimals)
			}
			if decimals.Int() > 0 && decimals.Int() <= mostDecimals {
				fraction = strings.Repeat("S", int(decimals.Int()))
			}
		}
		return newCall(call.Span, syntax.EKuiperPrefix+"format_time", newCall(call.Span, "now"), textAt(call.Span, layout+fraction))
	}
}

func (r *rule) id(call *syntax.Call) syntax.Expr {
	if r.ruleID == "" {
		syntax.RefuseWithHint(call.Span, "end the query in WITH (ruleId = 'name')", "rule_id needs the id of a rule, and this query has none")
	}
	return textAt(call.Span, r.ruleID)
}

func property(_ *rule, call *syntax.Call) syntax.Expr {
	switch name, _ := syntax.Constant(call.Args[0]); name.Text() {
	case "et":
		return newCall(call.Span, syntax.EKuiperPrefix+"cast", newCall(call.Span, syntax.EKuiperPrefix+"tstamp"), textAt(call.Span, "string"))
	case "snowflake":
		return newCall(call.Span, syntax.EKuiperPrefix+scalar.Snowflake)
	}
	syntax.RefuseWithHint(call.Span, "write the value itself or, in a chain, a variable of the host",
		"props has only et and snowflake: the others are variables of eKuiper's environment, which a query here cannot read")
	return nil
}

// extract is the unnest of an array of one object.
func extract(_ *rule, call *syntax.Call) syntax.Expr {
	return newCall(call.Span, "unnest", newCall(call.Span, syntax.EKuiperPrefix+scalar.OnlyObject, scalar.ArgumentsOf(call)...))
}

// changedColumns keeps one state for all the groups of a window.
func changedColumns(_ *rule, call *syntax.Call) syntax.Expr {
	call.Over = overAll(call.Span)
	return call
}

func overAll(at syntax.Span) *syntax.Over {
	return &syntax.Over{Span: at, PartitionBy: []syntax.Expr{&syntax.Literal{Span: at}}}
}

// readBytes makes the functions that take BYTEA read its bytes, and not the base64 in which a row holds them.
func (r *rule) readBytes(call *syntax.Call) {
	if len(call.Args) == 0 || !r.isBytes(call.Args[0]) {
		return
	}
	switch {
	case call.Name == "cardinality":
		call.Name = "numbytes"
	case call.Name == "compress", call.Name == "parse_json", isCastTo(call, "string"):
	default:
		return
	}
	call.Args[0] = newCall(call.Args[0].Pos(), syntax.EKuiperPrefix+scalar.BytesOf, call.Args[0])
}

func (r *rule) isBytes(e syntax.Expr) bool {
	if shared, isShared := e.(*syntax.Shared); isShared {
		return r.isBytes(shared.X)
	}
	call, isCall := e.(*syntax.Call)
	if !isCall || call.Script != nil {
		declared := r.declaredType(e)
		return declared != nil && declared.Name == "bytea" || r.isBinaryPayload(e)
	}
	switch call.WrittenName() {
	case "decode", "compress", "decompress":
		return true
	case "coalesce", "bypass", "lag", "latest", "last_value":
		return len(call.Args) > 0 && r.isBytes(call.Args[0])
	default:
		return isCastTo(call, "bytea")
	}
}

// isBinaryPayload reports whether e is the one field of a stream whose FORMAT is binary.
func (r *rule) isBinaryPayload(e syntax.Expr) bool {
	path, isPath := e.(*syntax.Path)
	if !isPath || path.Base != nil || len(path.Steps) == 0 {
		return false
	}
	source, steps := r.origin(path)
	return len(steps) == 1 && steps[0].Name == "self" && strings.EqualFold(source.Declaration.Option("FORMAT").Value, "binary")
}

func isCastTo(call *syntax.Call, typeName string) bool {
	if call.WrittenName() != "cast" || len(call.Args) != 2 {
		return false
	}
	target, _ := syntax.Constant(call.Args[1])
	return target.Text() == typeName
}
