// Package analytic runs the functions whose result depends on the earlier rows of a partition.
package analytic

import (
	"strings"
	"time"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/aggregate"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// mostLag bounds a state that is copied for each row.
const mostLag = 10_000

// Function is a bound call without its OVER. It has a rule or a keeper.
type Function struct {
	at   eval.Site
	args []eval.Func
	rule rule
	// recall describes the rule, if it has a depth.
	recall recall
	// counts, if set, is false for the rows that the rule must not remember.
	counts    eval.Func
	newKeeper func(*environment) keeper
	// version is that of its section in a snapshot.
	version   int
	leavesOut bool // its column, until it has a result

	// Timed is set when it measures the time between rows.
	Timed bool
	// Irrevocable is set when it cannot give a result without taking the row.
	Irrevocable bool
	// Growth names what its state grows with in one partition, if anything.
	Growth string
	// Form tells apart the ways in which calls of one name keep their state.
	Form string
	// Unsaveable says why its state has no snapshot, if it has none.
	Unsaveable error
}

// Names is what binds a call's arguments.
type Names struct {
	eval.Binder
	// WholeRow is nil where there is no input row.
	WholeRow func() eval.Func
}

type definition struct {
	scalar.Doc
	least, most int
	bind        func(*Function, *syntax.Call, Names)
}

func define(arguments, description string, least, most int, bind func(*Function, *syntax.Call, Names)) definition {
	return definition{scalar.Doc{Arguments: arguments, Description: description}, least, most, bind}
}

// The functions that can leave a column out.
const (
	ChangedColumn  = "changed_col"
	ChangedColumns = "changed_cols"
)

var builtins = func() map[string]definition {
	all := map[string]definition{
		"lag":            define("x [, offset [, default [, ignoreNull]]]", "The value so many rows back, not counting NULLs", 1, 4, bindLag),
		"latest":         define("x [, default]", "The newest value that is not NULL", 1, 2, bindLatest),
		"row_number":     define("", "The row's position in its partition, from 1", 0, 0, plain(rowNumber)),
		"rank":           define("", "The position of the first row that ties with this one, from 1", 0, 0, plain(rank(false))),
		"dense_rank":     define("", "As rank, but with no gaps after ties", 0, 0, plain(rank(true))),
		"had_changed":    define("ignoreNull, x, …", "True on the first row, and when any x differs from the one before", 2, scalar.Variadic, bindHadChanged),
		ChangedColumn:    define("ignoreNull, x", "x when it has changed; otherwise the column is left out", 2, 2, bindChangedColumn),
		ChangedColumns:   define("prefix, ignoreNull, x, …", "A column for each x that has changed", 3, scalar.Variadic, bindChangedColumns),
		"hysteresis":     define("x, enter, exit [, initial]", "True from when x reaches enter until it reaches exit", 3, 4, plain(hysteresis)),
		"latch":          define("set, reset [, setWins]", "True from set until reset", 2, 3, bindLatch),
		"held_for":       define("condition", "Seconds for which the condition has been true on every row", 1, 1, bindHeldFor),
		"deadband":       define("x, band", "True on the first x, and when x is at least band from the last for which it was true", 2, 2, plain(deadband)),
		"increase":       define("x [, modulus]", "How much a counter has grown since the row before, through small dips, stray zeros, restarts and wraps", 1, 2, bindIncrease),
		"rate":           define("x", "The change of x per second since the row before", 1, 1, ordered(rate)),
		"last_hit_count": define("[condition]", "Number of earlier rows for which the condition held or, with none, that passed WHERE", 0, 1, bindHits),
		"last_hit_time":  define("[condition]", "The time of the last such row, or NULL", 0, 1, bindHits),
		"sustained":      define("condition, span", "True once, when the condition has held for span", 2, 2, bindSustained),
	}
	for name, noun := range map[string]string{"sum": "sum", "count": "count", "avg": "mean", "min": "minimum", "max": "maximum"} {
		all["acc_"+name] = define("x [, start [, reset]]", "Running "+noun+", from start until reset", 1, 3, bindAccumulation)
	}
	return all
}()

// Docs describes the built-in functions by name.
func Docs() map[string]scalar.Doc {
	docs := map[string]scalar.Doc{}
	for name, d := range builtins {
		docs[name] = d.Doc
	}
	return docs
}

// Is reports whether name is an analytic function, built in or a user's.
func Is(name string) bool {
	if function, isUsers := scalar.Registered(name); isUsers {
		_, keepsState := function.(functions.StatefulAnalytic)
		return function.GetType() == functions.TypeAnalytical || keepsState && !aggregate.Is(name)
	}
	if bare, isEKuipers := strings.CutPrefix(name, syntax.EKuiperPrefix); isEKuipers {
		_, countsHits := hitFunctions[bare]
		return countsHits || ekuiperFunctions[bare].rule != nil
	}
	_, found := builtins[name]
	return found
}

// Bind binds a call for which Is holds, or an aggregate with OVER.
func Bind(call *syntax.Call, names Names) *Function {
	f := &Function{at: eval.SiteOf(call), version: 1}
	if !Is(call.Name) {
		f.bindAggregate(call, names)
		return f
	}
	if call.Over != nil && call.Over.Frame != nil {
		syntax.RefuseWithHint(call.Over.Frame.Span, "only an aggregate, such as sum or avg, takes one", "a frame would have no effect on %s", call.Name)
	}
	if function, isUsers := scalar.Registered(call.Name); isUsers {
		f.bindUser(call, function, names)
		return f
	}
	if bare, isEKuipers := strings.CutPrefix(call.Name, syntax.EKuiperPrefix); isEKuipers {
		if _, countsHits := hitFunctions[bare]; countsHits {
			bindHits(f, call, names)
		} else {
			f.bindEKuiper(call, ekuiperFunctions[bare], names)
		}
		return f
	}
	d := builtins[call.Name]
	if call.Name == "acc_count" && call.Star {
		counting := *call
		counting.Star, counting.Args = false, []syntax.Expr{&syntax.Literal{Value: value.Int(1)}}
		call = &counting
	}
	scalar.CheckCall(call, d.least, d.most)
	d.bind(f, call, names)
	return f
}

func plain(r rule) func(*Function, *syntax.Call, Names) {
	return func(f *Function, call *syntax.Call, names Names) { f.args, f.rule = names.BindAll(call.Args), r }
}

func ordered(r rule) func(*Function, *syntax.Call, Names) {
	return func(f *Function, call *syntax.Call, names Names) {
		f.args, f.rule, f.Timed = names.BindAll(call.Args), r, true
	}
}

// flag reads an argument that must be constant, so that a forgotten one is not taken for false.
func flag(call *syntax.Call, index int, name string) bool {
	v, _ := syntax.Constant(call.Args[index])
	if text := strings.ToLower(v.Text()); v.Kind() == value.KindText && (text == "true" || text == "false") {
		return text == "true" // as StreamSQL takes it
	}
	if v.Kind() != value.KindBool {
		syntax.Refuse(call.Args[index].Pos(), "argument %d of %s is %s, and must be true or false", index+1, call.WrittenName(), name)
	}
	return v.IsTrue()
}

// IsStar reports whether an argument stands for the whole row. StreamSQL writes it in quotes.
func IsStar(e syntax.Expr) bool {
	_, isStar := e.(*syntax.Star)
	v, _ := syntax.Constant(e)
	return isStar || v.Kind() == value.KindText && v.Text() == "*"
}

func (n Names) row(at syntax.Expr) eval.Func {
	if n.WholeRow == nil {
		syntax.RefuseWithHint(at.Pos(), "list the keys and aggregates", "* stands for an input row, and a window's result has none")
	}
	return n.WholeRow()
}

func (n Names) condition(e syntax.Expr) eval.Func {
	holds := n.Condition(e)
	return func(env *eval.Env) value.Value { return value.Bool(holds(env)) }
}

func lagOffset(call *syntax.Call) int64 {
	if len(call.Args) < 2 {
		return 1
	}
	v, _ := syntax.Constant(call.Args[1])
	offset, isWhole := v.Whole()
	if !isWhole || offset < 0 || offset > mostLag {
		syntax.Refuse(call.Args[1].Pos(), "the offset must be a whole number from 0 to the limit of %d", mostLag)
	}
	return offset
}

func bindLag(f *Function, call *syntax.Call, names Names) {
	ignoreNull := len(call.Args) < 4 || flag(call, 3, "ignoreNull")
	f.args = []eval.Func{names.Bind(call.Args[0])}
	offset := lagOffset(call)
	if len(call.Args) > 2 {
		f.args = append(f.args, names.Bind(call.Args[2]))
	}
	f.rule, f.recall = lag(offset, ignoreNull), recall{depth: int(offset), ignoreNull: ignoreNull}
}

func bindLatest(f *Function, call *syntax.Call, names Names) {
	f.args, f.rule, f.recall = names.BindAll(call.Args), latest, recall{depth: 1, ignoreNull: true, isLatest: true}
}

func bindHadChanged(f *Function, call *syntax.Call, names Names) {
	var isRow []bool
	for _, arg := range call.Args[1:] {
		isRow = append(isRow, IsStar(arg))
		if IsStar(arg) {
			f.args = append(f.args, names.row(arg))
		} else {
			f.args = append(f.args, names.Bind(arg))
		}
	}
	f.rule = hadChanged(flag(call, 0, "ignoreNull"), isRow)
}

func bindChangedColumn(f *Function, call *syntax.Call, names Names) {
	if IsStar(call.Args[1]) {
		syntax.RefuseWithHint(call.Args[1].Pos(), "use "+ChangedColumns, "%s gives one column", call.Name)
	}
	f.args, f.rule = names.BindAll(call.Args[1:]), changedColumn(flag(call, 0, "ignoreNull"), startsFromNull(call))
	f.leavesOut = true
}

// startsFromNull reports whether a call comes of eKuiper's changed_cols, to which a first value that is NULL is no change.
func startsFromNull(call *syntax.Call) bool { return call.ArgNames != nil }

// CheckChangedColumns checks a call of changed_cols, and returns its prefix.
func CheckChangedColumns(call *syntax.Call) string {
	scalar.CheckCall(call, 3, scalar.Variadic)
	prefix, _ := syntax.Constant(call.Args[0])
	if prefix.Kind() != value.KindText {
		syntax.RefuseWithHint(call.Args[0].Pos(), "write '' for none", "argument 1 of %s is the prefix of its columns, and must be text in quotes", call.Name)
	}
	flag(call, 1, "ignoreNull")
	return prefix.Text()
}

// bindChangedColumns takes * alone: the planner makes a changed_col of each other argument.
func bindChangedColumns(f *Function, call *syntax.Call, names Names) {
	f.args, f.rule = []eval.Func{names.row(call.Args[2])}, changedFields(CheckChangedColumns(call), flag(call, 1, "ignoreNull"), startsFromNull(call))
	f.Growth = "the names of its fields"
}

func bindLatch(f *Function, call *syntax.Call, names Names) {
	f.args = []eval.Func{names.condition(call.Args[0]), names.condition(call.Args[1])}
	f.rule = latch(len(call.Args) < 3 || flag(call, 2, "setWins"))
}

func bindHeldFor(f *Function, call *syntax.Call, names Names) {
	f.args, f.rule, f.Timed = []eval.Func{names.condition(call.Args[0])}, heldFor, true
}

func bindSustained(f *Function, call *syntax.Call, names Names) {
	f.args, f.rule, f.Timed = []eval.Func{names.condition(call.Args[0])}, sustained(span(call.Args[1])), true
}

func span(e syntax.Expr) time.Duration {
	if interval, ok := e.(*syntax.Interval); ok && interval.Length >= 0 {
		return interval.Length
	}
	v, isConstant := syntax.Constant(e)
	if !isConstant {
		syntax.Refuse(e.Pos(), "the span must be a constant duration, such as '30s'")
	}
	return syntax.ParseDuration(new(eval.Env).Text(v), e.Pos())
}

func bindAccumulation(f *Function, call *syntax.Call, names Names) {
	name := strings.TrimPrefix(call.Name, "acc_")
	spec := aggregate.BindBuiltIn(&syntax.Call{Span: call.Span, Name: name, Args: call.Args[:1]}, names.Binder)
	for _, arg := range call.Args[1:] {
		f.args = append(f.args, names.condition(arg))
	}
	f.newKeeper = func(e *environment) keeper { return newRunning(e, spec, name == "sum") }
}

func (f *Function) bindAggregate(call *syntax.Call, names Names) {
	spec, frame := aggregate.Bind(call, names.Binder, names.WholeRow), call.Over.Frame
	f.Timed, f.Form = spec.Weighs(), spec.Form()
	if frame != nil && frame.Preceding != syntax.Unbounded {
		f.newKeeper = func(e *environment) keeper { return newFrames(e, spec, frame) }
		f.Timed, f.Growth = f.Timed || frame.Range, "the rows of a frame"
		return
	}
	f.newKeeper, f.Growth = func(e *environment) keeper { return newRunning(e, spec, false) }, spec.Growth(call.Name)
}

// Call is a Function with its OVER.
type Call struct {
	*Function
	Part *typed.Part
	// Result is its place in Env.Analytic, and Reads are those of the calls inside it.
	Result int
	Reads  []int
	// Stored is its place among the calls in a snapshot.
	Stored int
	// Partitioning is an index of Spec.Partitionings.
	Partitioning int
	When         func(*eval.Env) bool
	// Order reads the time of ORDER BY. Without it a row has the time that its stream gave it.
	Order *flow.Timing

	// In a batch, SortBy orders the rows in the ways that SortKeys give, and Peers tells which of them share a result.
	SortBy   []eval.Func
	SortKeys []flow.SortKey
	Peers    Peers
}

// Peers are the rows of a batch that an aggregate reads all of before it gives their result.
type Peers uint8

// The kinds of Peers.
const (
	NoPeers Peers = iota
	Ties
	WholePartition
)

// Spec describes the analytic calls of one clause or more. Pipelines share it.
type Spec struct {
	// Calls run in order. Each comes after those that it reads.
	Calls         []*Call
	Partitionings [][]eval.Func
	// KeyReads holds the results that each partitioning reads.
	KeyReads [][]int
	// Checks are expressions that every row will meet. Where a row cannot be taken back, they reject it first.
	Checks   []eval.Func
	Idleness flow.Idleness
	// Layout names the results, to describe a row of a batch.
	Layout *flow.Layout
}
