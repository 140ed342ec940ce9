// Package aggregate folds the rows of a group into accumulators.
package aggregate

import (
	"slices"
	"strings"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Spec is one bound call of an aggregate. It holds no state, so pipelines share it.
type Spec struct {
	definition
	name   string
	at     eval.Site
	x, by  eval.Func // x is nil for count(*)
	filter func(*eval.Env) bool

	// ranksTimes is set when what min, max, topk, arg_min or arg_max compares is the event time.
	ranksTimes bool
	// skipsPlainRows is set if only the first row of a cell, or one that has failed, can change it.
	skipsPlainRows bool

	distinct bool
	fraction float64 // of a percentile
	n        int     // of nth_value, or the length of a shortlist
	user     userFactory
}

// Keeps reports whether the state grows with the rows of a group.
func (s *Spec) Keeps() bool { return s.keeps }

// Growth describes how the state of a call, whose text is given, grows with the rows of a group. It is empty if it does not.
func (s *Spec) Growth(call string) string {
	switch {
	case !s.keeps:
		return ""
	case s.name == rowsName:
		return "the rows of each open window"
	case s.sketch && !s.distinct:
		return "the sketch of " + call + ", up to a fixed size"
	default:
		return "the values that " + call + " keeps"
	}
}

// Form tells apart the ways in which calls of one name keep their state.
func (s *Spec) Form() string {
	switch {
	case s.user.prototype == nil:
		return ""
	case s.reader != nil:
		return "a user's, by its values"
	default:
		return "a user's, by its instances"
	}
}

// FollowsOrder is false if sorting the rows by time cannot change the result, but for rounding.
func (s *Spec) FollowsOrder() bool {
	return s.user.prototype != nil || !slices.Contains(unordered, s.name)
}

var unordered = strings.Fields("count sum avg min max var vars stddev stddevs median percentile percentile_cont percentile_disc first_value last_value failure")

// Weighs reports whether the result depends on the time between rows.
func (s *Spec) Weighs() bool { return s.weighs }

type definition struct {
	scalar.Doc
	accepts domain
	first   func(*Spec, syntax.Expr, eval.Binder) eval.Func // binds a first argument that needs more than Bind
	second  func(*Spec, syntax.Expr, eval.Binder)           // binds a second argument
	column  func() column
	// reader, in place of a column, takes a log's values when the result is wanted.
	reader func() reader
	keeps  bool
	sketch bool
	weighs bool // by time
	// variant tells apart the aggregates that share an accumulator.
	variant int
	// repeatsMatter is false where DISTINCT cannot change the result.
	repeatsMatter    bool
	refusesDistinct  bool
	secondIsOptional bool

	// withRow is set if it keeps each row beside its value.
	withRow bool

	criterion criterion // of a shortlist
	separator string    // of listagg
}

// domain is the kind of value that an aggregate takes. Others are skipped and counted.
type domain uint8

const (
	anything domain = iota
	numbers
	booleans
	ordered // numbers, timestamps and text
	evenNull
	onlyNumbers // any other value becomes notANumber
)

func define(arguments, description string, accepts domain, column func() column, variant int) definition {
	return definition{Doc: scalar.Doc{Arguments: arguments, Description: description}, accepts: accepts, column: column, variant: variant}
}

func (d definition) counting() definition { d.repeatsMatter = true; return d }
func (d definition) keeping() definition  { d.keeps = true; return d.counting() }

func (d definition) timed() definition {
	d.weighs = true
	return d.everyRow()
}

func (d definition) everyRow() definition {
	d.refusesDistinct = true
	return d
}

func (d definition) withNull() definition {
	d.accepts = evenNull
	return d
}

func (d definition) with(second func(*Spec, syntax.Expr, eval.Binder)) definition {
	d.second = second
	return d
}

func (d definition) optionally(second func(*Spec, syntax.Expr, eval.Binder)) definition {
	d.secondIsOptional = true
	return d.with(second)
}

func replayed(description string, newReader func() reader, variant int) definition {
	d := define("x", description, anything, nil, variant).keeping()
	d.reader = newReader
	return d
}

var builtins = func() map[string]definition {
	all := map[string]definition{
		"count":    define("x | *", "Number of values, or of rows", anything, newCounts, 0).counting(),
		"sum":      define("x", "Sum", numbers, newSums, total).counting(),
		"avg":      define("x", "Mean", numbers, newSums, mean).counting(),
		"var":      define("x", "Variance of the population", numbers, columnOf[moments], 0).counting(),
		"vars":     define("x", "Variance of a sample", numbers, columnOf[moments], ofSample).counting(),
		"stddev":   define("x", "Standard deviation of the population", numbers, columnOf[moments], rooted).counting(),
		"stddevs":  define("x", "Standard deviation of a sample", numbers, columnOf[moments], ofSample|rooted).counting(),
		"bool_and": define("x", "Whether every value is true", booleans, columnOf[verdict], every),
		"bool_or":  define("x", "Whether any value is true", booleans, columnOf[verdict], some),

		"time_weighted_avg": define("x", "Mean over time, holding each value until the next", numbers, columnOf[weighted], average).timed(),
		"time_where":        define("condition", "Seconds for which the condition held", booleans, columnOf[weighted], secondsTrue).timed(),

		"min":         define("x", "Smallest number, or else timestamp, or else text", ordered, newExtremes, lowest),
		"max":         define("x", "Largest number, or else timestamp, or else text", ordered, newExtremes, highest),
		"arg_min":     define("x, by", "x of the first row with the smallest by", anything, columnOf[argument], lowest).with(bindBy),
		"arg_max":     define("x, by", "x of the first row with the largest by", anything, columnOf[argument], highest).with(bindBy),
		"first_value": define("x", "Earliest value, by time and then arrival", anything, columnOf[pick], lowest),
		"last_value":  define("x [, ignoreNull]", "Latest value, by time and then arrival; with false, even if it is NULL", anything, columnOf[pick], highest).counting().optionally(bindIgnoreNull),
		"nth_value":   define("x, n", "Value n, from 1, by time and then arrival", anything, columnOf[earliest], 0).counting().with(bindN),

		"percentile":      define("x, p", "The sorted value at floor(p × (n − 1))", numbers, columnOf[ranked], 0).keeping().with(bindFraction),
		"percentile_cont": define("x, p", "Percentile, interpolated between values", numbers, columnOf[ranked], interpolated).keeping().with(bindFraction),
		"percentile_disc": define("x, p", "The sorted value at rank p × n, rounded up", numbers, columnOf[ranked], nearestRank).keeping().with(bindFraction),
		"median":          define("x", "Middle value, interpolated", numbers, columnOf[ranked], interpolated).keeping(),
		"collect":         replayed("Array of the values, in order of arrival", newList, asArray),
		"deduplicate":     replayed("Array of the distinct values, in order of arrival. With true, of the first row with each; with false, the last row if its value is new", newList, asArray).optionally(bindRowsByKey).named("x [, all]"),
		"merge_objects":   mergedObjects,
		"merge_agg":       replayed("The values as text, joined by commas", newList, asText),
		"array_agg":       replayed("Array of the values, NULL included, in order of arrival", newList, asArray).withNull(),
		"listagg":         joining("The values as text, joined by a comma or by separator"),

		"count_if": define("condition", "Number of rows for which the condition is true", booleans, columnOf[hits], 0).everyRow(),

		"topk":         shortlisted("x, k", "Array of the k largest values, the largest first", byValue, highest),
		"topkdistinct": shortlisted("x, k", "As topk(DISTINCT x, k)", byDistinctValue, highest),
		"first_n":      shortlisted("x, n", "Array of the n earliest values, by time and then arrival", byTime, lowest),
		"last_n":       shortlisted("x, n", "Array of the n latest values, by time and then arrival, the latest last", byTime, highest),

		"covar_pop":      paired("Covariance of the population", populationCovariance),
		"covar_samp":     paired("Covariance of a sample", sampleCovariance),
		"corr":           paired("Pearson's correlation, from -1 to 1", correlation),
		"regr_slope":     paired("Slope of the least-squares line: the change of y for each unit of x", slope),
		"regr_intercept": paired("y of the least-squares line where x is 0", intercept),
		"regr_r2":        paired("Share of the variance of y that the least-squares line explains", determination),

		"approx_count_distinct": define("x", "Number of distinct values: exact up to 2,048, then an estimate in 16 KiB", anything, columnOf[cardinality], 0).sketching(),
		"approx_percentile":     define("x, p", "As percentile: exact up to 512 distinct values, then an estimate in 12 KiB", numbers, columnOf[digest], 0).sketching().counting().with(bindFraction),
	}
	for standard, name := range map[string]string{
		"var_pop": "var", "var_samp": "vars", "stddev_pop": "stddev", "stddev_samp": "stddevs",
		"covar": "covar_pop", "any_value": "first_value", "string_agg": "listagg",
	} {
		all[standard] = all[name]
	}
	return all
}()

// Docs describes the built-in aggregates by name.
func Docs() map[string]scalar.Doc {
	docs := map[string]scalar.Doc{}
	for name, d := range builtins {
		docs[name] = d.Doc
	}
	return docs
}

// Is reports whether name is an aggregate, built in or a user's.
func Is(name string) bool {
	if function, isUsers := scalar.Registered(name); isUsers {
		return isUserAggregate(function)
	}
	_, found := builtIn(name)
	return found
}

func builtIn(name string) (d definition, found bool) {
	if bare, isEKuipers := strings.CutPrefix(name, syntax.EKuiperPrefix); isEKuipers {
		d, found = ekuiperAggregates[bare]
	} else {
		d, found = builtins[name]
	}
	return d, found
}

// Bind binds a call for which Is holds. binder and wholeRow read the input row.
func Bind(call *syntax.Call, binder eval.Binder, wholeRow func() eval.Func) *Spec {
	function, isUsers := scalar.Registered(call.Name)
	if !isUsers {
		function = nil
	}
	return bind(call, function, binder, wholeRow)
}

// BindBuiltIn is Bind for one of Weir's aggregates, even if a user's has its name.
func BindBuiltIn(call *syntax.Call, binder eval.Binder) *Spec { return bind(call, nil, binder, nil) }

func bind(call *syntax.Call, users functions.Function, binder eval.Binder, wholeRow func() eval.Func) *Spec {
	s := &Spec{name: call.WrittenName(), at: eval.SiteOf(call), distinct: call.Distinct, fraction: 0.5}
	if call.Filter != nil {
		s.filter = binder.Condition(call.Filter)
	}
	if users != nil {
		s.bindUser(call, users)
	} else {
		s.bindBuiltin(call, binder)
	}
	row := func() eval.Func {
		if wholeRow == nil {
			syntax.Refuse(call.Span, "%s reads a whole input row, and this place has none", s.name)
		}
		return wholeRow()
	}
	switch {
	case s.first != nil:
		s.x = s.first(s, call.Args[0], binder)
	case len(call.Args) > 0 && isStar(call.Args[0]):
		s.x = row()
	case len(call.Args) > 0:
		s.x = binder.Bind(call.Args[0])
		s.ranksTimes = binder.IsTime(call.Args[0])
		if s.by != nil {
			s.ranksTimes = binder.IsTime(call.Args[1])
		}
	case s.user.prototype != nil && !s.distinct:
		s.x = func(*eval.Env) value.Value { return value.Int(1) } // as StreamSQL feeds f(*)
	case s.name == "count" && !s.distinct:
	case wholeRow == nil:
		syntax.Refuse(call.Span, "%s(*) reads an input row, and this place has none", call.Name)
	default:
		s.x = wholeRow()
	}
	if s.withRow {
		s.x = besideRow(s.x, row())
	}
	s.distinct = s.distinct && s.repeatsMatter
	if s.distinct {
		s.keeps = true
	}
	return s
}

func (s *Spec) bindBuiltin(call *syntax.Call, binder eval.Binder) {
	s.definition, _ = builtIn(call.Name)
	s.distinct = s.distinct || call.Name == "deduplicate"
	switch {
	case s.refusesDistinct && s.distinct:
		syntax.Refuse(call.Span, "%s needs every value, so it takes no DISTINCT", call.Name)
	case s.secondIsOptional && call.Star && s.reader == nil, call.Star && call.Name == "deduplicate":
	case s.secondIsOptional && len(call.Args) != 2:
		scalar.CheckArity(call, 1, 2, "")
	case s.second != nil:
		scalar.CheckArity(call, 2, 2, "")
		s.second(s, call.Args[1], binder)
	case call.Star && (s.accepts == anything || s.name == "collect"), call.Name == "count" && len(call.Args) == 0:
	case s.accepts == ordered && len(call.Args) > 1:
		scalar.CheckArity(call, 1, 1, "to compare values within a row, use least or greatest")
	default:
		scalar.CheckArity(call, 1, 1, "")
	}
}

// FirstRow returns the aggregate that gives x, NULL or not, of the first row to arrive.
func FirstRow(x eval.Func) *Spec {
	return &Spec{definition: define("", "", evenNull, columnOf[pick], firstToArrive), x: x}
}

func isStar(e syntax.Expr) bool {
	_, is := e.(*syntax.Star)
	return is
}

// EarliestRow is FirstRow for the first by time, and then by arrival.
func EarliestRow(x eval.Func) *Spec {
	return &Spec{definition: define("", "", evenNull, columnOf[pick], lowest), name: "first_value", x: x}
}

func bindBy(s *Spec, e syntax.Expr, binder eval.Binder) { s.by = binder.Bind(e) }

func bindN(s *Spec, e syntax.Expr, _ eval.Binder) {
	const most = 1_000_000
	s.setN(e, most)
}

// fewEnoughToCopy is the most values of an accumulator that windows and frames may copy as they do a sum.
const fewEnoughToCopy = 16

// setN reads how many values an aggregate keeps.
func (s *Spec) setN(e syntax.Expr, most int64) {
	v, _ := syntax.Constant(e)
	n, ok := v.Whole()
	if !ok || n < 1 || n > most {
		syntax.Refuse(e.Pos(), "n must be a whole number from 1 to %d", most)
	}
	s.n, s.keeps = int(n), n > fewEnoughToCopy
}

func bindFraction(s *Spec, e syntax.Expr, _ eval.Binder) {
	v, _ := syntax.Constant(e)
	if !v.IsNumber() || v.Float() < 0 || v.Float() > 1 {
		syntax.RefuseWithHint(e.Pos(), "the 95th percentile is "+s.name+"(x, 0.95)", "p must be a number from 0 to 1")
	}
	s.fraction = v.Float()
}
