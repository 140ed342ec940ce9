// Package plan checks a query's syntax tree, resolves its names, and turns it into a logical plan.
package plan

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/census"
	"github.com/weirsql/weir/engine/internal/dialect"
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Settings are what a query is planned with, beside its text.
type Settings struct {
	Dialect syntax.Dialect
	// WindowColumns makes results also identify their window and their unselected keys.
	WindowColumns bool
	Batch         bool
	// ArrivalOrder keeps analytic calls from sorting their rows.
	ArrivalOrder bool
	Tables       map[string]Table
	Scripts      []*syntax.Script
	// Watchdog may be nil.
	Watchdog eval.Watchdog
}

// Table is a declared table. One with no field set has rows that are replaced whole.
type Table struct {
	// Key makes it a table that a stream of its name fills.
	Key    []string
	Source join.Source
	// Filled is set for one that a stream fills because the query's text declares it. Its Key is empty if it keeps the last few rows.
	Filled *syntax.Filling
	// Remote makes it a table that is looked up for each batch: by the expression RemoteKey, or else by the equalities of ON.
	Remote    bool
	RemoteKey string
}

// Plan is a query that is ready to run. Pipelines share it.
type Plan struct {
	Root   *logical.Node
	Inputs []*Input
	// Indexes need their tables' rows before the plan runs.
	Indexes []*join.Index
	// Lookups come after any that feed them.
	Lookups []*Lookup
	// Shapes holds what is read from each stream and table, by name, and Tables the names that are tables.
	Shapes map[string][]*jsonrow.Shape
	Tables []string
	// Fields are the paths whose absence from every row is reported, and Census is where they are looked for.
	Fields []Field
	Census *census.Plan
	needs  map[need]bool
	// Text is what an eval.Site refers to: the SQL, then the key of each remote table.
	Text string
	// Columns is nil when the names of a result depend on the row.
	Columns []string
	// Stateful is set if any operator remembers rows.
	Stateful bool

	Batch bool
	// These hold for any part of the query.
	HasWindow, HasPattern, HasStreamJoin, Unnests bool
	// Splits is set if grouping sets make several rows of one, and Sorts if MAXOUTOFORDERNESS asks analytic calls to sort theirs.
	Splits, Sorts bool
	// Multiplying are the tables of which several rows may match one row.
	Multiplying []string
	// Warnings are about text that is valid, and probably not what was meant.
	Warnings []string
	// HasValues is set if VALUES stands in FROM.
	HasValues bool
	// EmitsChanges is set for a query that ends in those words, and HoldsTable if its rows can change. Key is nil if they have none.
	EmitsChanges, HoldsTable bool
	Key                      []string
	// Windowed and Matched say whether its results come from a window or from a pattern.
	Windowed, Matched bool
	// CallsUsers is set when it runs a function that a user registered.
	CallsUsers bool
	// Scripts are those of the settings that it calls.
	Scripts []*syntax.Script
	// Unsaveable says why the state has no snapshot, if it has none.
	Unsaveable error
	// Timed is set when an operator waits for watermarks.
	Timed bool
	// Clockless is set when the clock's reading can change no result.
	Clockless bool
	// Repeatable is set when it calls no function that may have effects, or give another value for the same arguments.
	Repeatable bool

	// Calendar is that of every operator, unless MixesCalendars.
	Calendar       value.Calendar
	MixesCalendars bool

	// Fingerprint is the same for queries that differ only in spelling.
	Fingerprint [sha256.Size]byte
	// Fallbacks tells apart queries of one Fingerprint, and so of one state, that differ in which names are bare.
	Fallbacks [sha256.Size]byte
}

// Input is a Scan as the planner sees it.
type Input struct {
	logical.Scan

	// partners are the inputs whose time an operator waits for together with this one's.
	partners []*Input
	options  options
	joined   bool // it has taken the defaults of a join
	// isMeasured is set once an operator needs the time of its rows, and isWindowed once a time window does.
	isMeasured, isWindowed bool
	// isDeclared is set for a table that only the query's text declares.
	isDeclared bool
	// inOrder is set for the results of windows.
	inOrder bool
	// superseded are the inputs in whose place a subquery has computed this one's time.
	superseded []*Input
	// wantTime has its time field reported if no row has it.
	wantTime func()
}

type planner struct {
	Plan
	Settings    Settings
	sql         string
	settings    map[*syntax.Option]*setting
	sourceCount int
	windowCount int
	repeated    int // bytes of text, as repeat counts them
	canonical   strings.Builder
	// redated stand for the rows that a pattern dates afresh. They have a time, but no stream.
	redated []*Input
	// computed stand for the rows whose time a subquery computes.
	computed  []*Input
	calendars map[value.Calendar]bool

	// inTests has what stands for each IN (SELECT …), once its table is joined.
	inTests map[*syntax.InQuery]syntax.Expr

	fallbacks []byte
	// wanted holds the first and last place of each of Fields. While optional is set, no field is added.
	wanted    map[[2]*census.Place]bool
	optional  bool
	postponed []func()
	// finishing has what must wait until the whole query has settled the streams' timing.
	finishing []func()
	memoCount int
	// hidesClock is set if a call that has arguments may read the clock, or draw a number.
	hidesClock bool
	// typeParentheses counts the empty pairs in the canonical text that describe types, and are no calls.
	typeParentheses int
	// early are the analytic calls before the window of the SELECT at work, and windowFirst is the query's SELECT if its window comes first.
	early       *earlyCalls
	windowFirst *block
}

// Build plans a query, or refuses it through syntax.Refuse.
func Build(sql string, settings Settings) *Plan {
	p := newPlanner(sql, settings)
	tree := syntax.Parse(sql, settings.Dialect)
	p.resolveScripts(tree)
	if settings.Dialect == syntax.EKuiper {
		dialect.Translate(tree)
	}
	p.EmitsChanges = tree.Changes != nil
	if p.EmitsChanges && p.Batch {
		syntax.RefuseWithHint(*tree.Changes, "remove it", "a batch is one table, which never changes")
	}
	results := p.query(tree, surroundings{outermost: true, givesResults: true})
	output := p.output(results, tree.Changes)
	p.bindPostponed()
	p.CallsUsers = slices.ContainsFunc(tree.Called, scalar.IsUsers)
	p.hidesClock = len(p.Scripts) > 0 || slices.ContainsFunc(tree.Called, p.mayHideClock)
	p.checkEffects()
	p.checkLookups()
	p.warnOfLookalikes(tree.Lookalikes)
	p.Root = results.then(output)
	p.Stateful = !p.Batch && (len(p.Root.DescribeState()) > 0 || p.HasValues)
	p.Columns, p.Windowed, p.Matched = results.possibleNames(), results.windowed, results.matched
	if p.EmitsChanges && p.Columns != nil {
		p.Columns = append(p.Columns, live.OpColumn)
	}
	p.Timed = p.Timed && !p.Batch
	p.MixesCalendars = len(p.calendars) > 1
	if !p.MixesCalendars {
		p.Calendar = slices.Collect(maps.Keys(p.calendars))[0]
	}
	p.finishClocks()
	for _, finish := range p.finishing {
		finish()
	}
	p.fingerprint()
	callsClock := p.mayCallClock()
	p.Clockless, p.Repeatable = !callsClock && !p.goesByTime(), !callsClock && !p.CallsUsers
	planned := p.Plan // a copy, which keeps neither the planner nor the syntax tree alive
	return &planned
}

func newPlanner(sql string, settings Settings) *planner {
	return &planner{
		Plan:     Plan{Batch: settings.Batch, Shapes: map[string][]*jsonrow.Shape{}, Census: new(census.Plan), needs: map[need]bool{}, Text: sql},
		Settings: settings, sql: sql, settings: map[*syntax.Option]*setting{}, calendars: map[value.Calendar]bool{},
		wanted: map[[2]*census.Place]bool{}, inTests: map[*syntax.InQuery]syntax.Expr{},
	}
}

// Explain describes the plan for people.
func (p *Plan) Explain() string {
	x := logical.Explanation{NamesStreams: len(p.Shapes) > 1, ShowsArrivalTime: p.HasWindow || p.HasPattern || p.HasStreamJoin, Batch: p.Batch}
	return x.Explain(p.Root)
}

// goesByTime errs towards yes.
func (p *planner) goesByTime() bool {
	onEventTime := func(input *Input) bool { return input.Timing.Timestamp != nil }
	return p.Batch || p.Timed || p.Stateful || slices.ContainsFunc(p.Inputs, onEventTime)
}

// mayHideClock reports whether a built-in function reads the clock or draws a number, though it has arguments.
func (p *planner) mayHideClock(name string) bool {
	return name == "array_shuffle" || name == "array_map" || p.Settings.Dialect == syntax.EKuiper && dialect.MayReadToday(name)
}

// mayCallClock errs towards yes. But for those of hidesClock, a function that reads the clock, or draws a random number, takes no arguments.
func (p *planner) mayCallClock() bool {
	return p.hidesClock || strings.Count(p.canonical.String(), "()") > p.typeParentheses
}

// Streams returns the names of the streams, without those that fill tables.
func (p *Plan) Streams() (names []string) {
	for _, input := range p.Inputs {
		if !input.IsTable && input.Rows == nil && !slices.Contains(names, input.Name) {
			names = append(names, input.Name)
		}
	}
	return names
}

// DeclaredTables returns the names of the tables that streams fill because the query's text declares them.
func (p *Plan) DeclaredTables() (names []string) {
	for _, input := range p.Inputs {
		if input.isDeclared && !slices.Contains(names, input.Name) {
			names = append(names, input.Name)
		}
	}
	return names
}

// spell adds to the canonical text, whose hash a snapshot holds to name the query that wrote it.
// What an edit keeps does not depend on it.
func (p *planner) spell(format string, args ...any) { fmt.Fprintf(&p.canonical, format+"\n", args...) }

func spellTiming(t flow.Timing) string {
	return fmt.Sprintf("time %q %d %d %d %d", t.Field, t.Unit, t.Disorder, t.Idle, t.MaxFuture)
}

func (p *planner) fingerprint() {
	for _, input := range p.redated {
		p.spell("%s", spellTiming(input.Timing))
	}
	named := len(p.Streams()) > 1
	for _, input := range p.Inputs {
		if named || input.IsTable {
			p.spell("stream %q", input.Name)
		}
		p.spell("%s", spellTiming(input.Timing))
	}
	p.spell("batch %t", p.Batch)
	p.Fingerprint = sha256.Sum256([]byte(p.canonical.String()))
	p.Fallbacks = sha256.Sum256(p.fallbacks)
}
