package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/dialect"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/match"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// boundSlots are the functions that read a window itself.
var boundSlots = map[string]int{
	"window_start": window.StartSlot, "window_end": window.EndSlot, "window_final": window.FinalSlot,
	syntax.StartMillis: window.StartSlot, syntax.EndMillis: window.EndSlot,
}

// boundUnit returns the unit of a call that gives one of a window's bounds.
func boundUnit(call *syntax.Call) time.Duration {
	if call.Name == syntax.StartMillis || call.Name == syntax.EndMillis || call.Name == syntax.RowMillis {
		return time.Millisecond
	}
	return time.Nanosecond
}

// boundOf binds such a call, from what reads the bound in nanoseconds.
func boundOf(call *syntax.Call, nanos eval.Func) eval.Func {
	unit := int64(boundUnit(call))
	if unit == 1 {
		return nanos
	}
	return func(env *eval.Env) value.Value { return value.Int(value.FloorTo(nanos(env).Int(), unit) / unit) }
}

// fieldPath returns e if it is a path into the row.
func fieldPath(e syntax.Expr) (*syntax.Path, bool) {
	path, ok := e.(*syntax.Path)
	return path, ok && path.Base == nil
}

// fixedSteps returns the steps before the first computed index.
func fixedSteps(path *syntax.Path) []syntax.Step {
	for i, step := range path.Steps {
		if _, isLiteral := syntax.Constant(step.Index); step.Index != nil && !isLiteral {
			return path.Steps[:i]
		}
	}
	return path.Steps
}

// leadingNames returns the names that a path selects before its first index.
func leadingNames(path *syntax.Path) []string { return syntax.Keys(path.Steps) }

func readsMeta(path *syntax.Path) bool {
	return slices.ContainsFunc(path.Steps, func(step syntax.Step) bool { _, isMeta := syntax.MetaKey(step.Name); return isMeta })
}

func (s *source) checkMeta(path *syntax.Path) {
	if _, startsWithKey := syntax.MetaKey(path.Steps[0].Name); !startsWithKey {
		syntax.RefuseWithHint(path.Span, "put a key that has a dot in quotes", "%s is not a stream of this query", path.Steps[0].Name)
	}
	if len(leadingNames(path)) > 1 {
		syntax.Refuse(path.Steps[1].Span, "a value of the metadata is text, and has no fields")
	}
	if !s.isStream && !s.hasMeta {
		syntax.RefuseWithHint(path.Span, "select it, with an alias, where the stream is read", "only a stream's own rows have metadata")
	}
}

func pathOf(names []string) *syntax.Path {
	path := &syntax.Path{Steps: make([]syntax.Step, len(names))}
	for i, name := range names {
		path.Steps[i].Name = name
	}
	return path
}

// resolve binds names in the clauses that read one row.
func (r *relation) resolve(e syntax.Expr) eval.Func {
	if path, ok := fieldPath(e); ok {
		return r.field(path)
	}
	if call, ok := e.(*syntax.Call); ok {
		return r.resolveCall(call, r.binder)
	}
	if test := r.inTest(e); test != nil {
		return r.binder.Bind(test)
	}
	return nil
}

func (r *relation) resolveCall(call *syntax.Call, binder eval.Binder) eval.Func {
	if given := r.resolveGiven(call); given != nil {
		return given
	}
	switch {
	case call.IsEarly:
		return r.planner.early.bind(call)
	case isAggregate(call):
		syntax.RefuseWithHint(call.Span, "an aggregate goes in SELECT, HAVING, ORDER BY or TRIGGER WHEN, and not inside another",
			"%s is an aggregate, and this place reads one row at a time", call.Name)
	case isBound(call):
		syntax.RefuseWithHint(call.Span, "use it in the SELECT, HAVING or ORDER BY of a query with a window", "%s needs a window's result", call.Name)
	}
	return bindScalar(call, binder, r.wholeRow)
}

// isBuiltIn reports whether call names this function of Weir's, which no user's has replaced.
func isBuiltIn(call *syntax.Call, name string) bool {
	_, isUsers := scalar.Registered(name)
	return call.Name == name && !isUsers
}

func isBound(call *syntax.Call) bool {
	_, ok := boundSlots[call.Name]
	return ok && isBuiltIn(call, call.Name)
}

func bindScalar(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) eval.Func {
	if isAnalytic(call) {
		syntax.RefuseWithHint(call.Span, "compute it in a subquery, and read its column here",
			"%s is an analytic function here, and those go in SELECT, WHERE or ORDER BY, outside any aggregate", call.Name)
	}
	switch {
	case call.Name == syntax.RowMillis:
		return boundOf(call, func(env *eval.Env) value.Value { return value.Int(env.StreamTime) })
	case call.Name == syntax.ByFirstRow:
		return eval.ByFirstRow(binder.Condition(call.Args[0]))
	case isRowNumber(call):
		return func(env *eval.Env) value.Value { return value.Int(env.Frame.Number) }
	case call.ReadsAll:
		syntax.RefuseWithHint(call.Span, "use it in SELECT or QUALIFY", "%s reads all the rows of a window or a table, and this place comes before that", call.Name)
	case isGrouping(call):
		syntax.Refuse(call.Span, "%s belongs in the SELECT, HAVING or ORDER BY of a query with GROUP BY", call.Name)
	case isAuxiliary(call.Name) && isBuiltIn(call, call.Name):
		syntax.Refuse(call.Span, "%s belongs in the results of a query with GROUP BY TUMBLE, HOP or SESSION", call.Name)
	case isBuiltIn(call, "unnest"):
		syntax.Refuse(call.Span, "unnest must be a whole item of SELECT")
	}
	if bound := scalar.Bind(call, binder, wholeRow); bound != nil {
		return bound
	}
	if _, ok := match.Docs[call.Name]; ok {
		syntax.RefuseWithHint(call.Span, "elsewhere, use lag, first_value or last_value", "%s belongs in the MEASURES or DEFINE of MATCH_RECOGNIZE", call.Name)
	}
	if hint := absentFunctions[call.Name]; hint != "" {
		syntax.RefuseWithHint(call.Span, hint, "there is no function %s", call.Name)
	}
	if name, isIncremental := strings.CutPrefix(call.Name, "inc_"); isIncremental && aggregate.Is(name) {
		syntax.RefuseWithHint(call.Span, "write "+name+": every aggregate is incremental", "there is no function %s", call.Name)
	}
	names := slices.Clone(syntax.WindowNames)
	for _, function := range Functions() {
		names = append(names, function.Name)
	}
	syntax.RefuseWithHint(call.Span, syntax.DidYouMean(call.Name, names), "there is no function %s", call.Name)
	return nil
}

func isAggregate(call *syntax.Call) bool { return call.Over == nil && aggregate.Is(call.Name) }

func isAnalytic(call *syntax.Call) bool {
	return !call.ReadsAll && !call.IsEarly && (analytic.Is(call.Name) || call.Over != nil && aggregate.Is(call.Name))
}

// Function describes one name that can be called.
type Function struct {
	Name, Kind string
	scalar.Doc
}

// EKuiperFunctions returns eKuiper's functions that its dialect has, by name.
func EKuiperFunctions() (all []Function) {
	for kind, docs := range dialect.Functions() {
		for name, doc := range docs {
			all = append(all, Function{name, kind, doc})
		}
	}
	slices.SortFunc(all, func(a, b Function) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Functions returns what can be called now, by name.
func Functions() []Function {
	all := map[string]Function{}
	add := func(kind string, docs map[string]scalar.Doc) {
		for name, doc := range docs {
			all[name] = Function{name, kind, doc}
		}
	}
	add("scalar", scalar.Docs())
	add("scalar", map[string]scalar.Doc{
		"cast":     {Arguments: "x AS type", Description: "x as INT, FLOAT, DECIMAL(p, s), STRING, BOOLEAN or TIMESTAMP; what cannot be converted rejects the row"},
		"try_cast": {Arguments: "x AS type", Description: "As cast, but NULL for what cannot be converted"},
		"meta":     {Arguments: "key", Description: "A value of the message's metadata, as text"},
		"unnest":   {Arguments: "array", Description: "One result row for each element"},
	})
	add("aggregate", aggregate.Docs())
	add("analytic", analytic.Docs())
	add("pattern", match.Docs)
	add("window", map[string]scalar.Doc{
		"window_start": {Description: "Start of the window, in nanoseconds since 1970"},
		"window_final": {Description: "False in an early result of EMITEVERY and in a window that a stop cut short, and true in any other"},
		"grouping":     {Arguments: "key, …", Description: "A bit for each key, which is 1 where the result's grouping set lacks it"},
		"window_end":   {Description: "End of the window, in nanoseconds since 1970"},
	})
	for name := range functions.ListAll() {
		if function, isUsers := scalar.Registered(name); isUsers {
			kind := "scalar"
			if analytic.Is(name) {
				kind = "analytic"
			} else if aggregate.Is(name) {
				kind = "aggregate"
			}
			add(kind, map[string]scalar.Doc{name: {Arguments: "…", Description: function.GetDescription()}})
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b Function) int { return strings.Compare(a.Name, b.Name) })
}
