package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Flink's windows are translated into Weir's own before a SELECT is planned. A common table expression
// is planned at each use, so a translated SELECT must be left as it is.

// tableColumns are what a table function adds to each row.
var tableColumns = []string{"window_start", "window_end", "window_time"}

// boundColumn returns the expression of one of them.
func boundColumn(name string, w *syntax.Window, at syntax.Span) syntax.Expr {
	function, before := "window_end", time.Duration(0)
	if name == "window_start" {
		function = name
	} else if w.Kind == syntax.Session {
		before = syntax.SessionOverlap
	}
	if name == "window_time" {
		before += time.Millisecond
	}
	cast := &syntax.Cast{Span: at, X: &syntax.Call{Span: at, Name: function}, Type: &syntax.Literal{Span: at, Value: value.Text("timestamp")}, IsBound: true}
	if before == 0 {
		return cast
	}
	return &syntax.Chain{Span: at, Terms: []syntax.Expr{cast, &syntax.Interval{Span: at, Length: before}}, Ops: []string{"-"}}
}

func (b *block) translateWindows() {
	if b.From.Windowed != nil && b.groupsByTableWindow() {
		b.takeTableWindow()
	}
	b.From = rowsOfWindows(b.From)
	for i, j := range b.Joins {
		b.Joins[i].Source = rowsOfWindows(j.Source)
	}
	if w := b.Window; w != nil && w.Function != "" {
		b.RewriteResults(func(e syntax.Expr) syntax.Expr { return auxiliaryBound(e, w) })
	}
}

// auxiliaryBound translates TUMBLE_START and its kin, and returns nil for anything else.
func auxiliaryBound(e syntax.Expr, w *syntax.Window) syntax.Expr {
	call, ok := e.(*syntax.Call)
	if !ok || !isAuxiliary(call.Name) {
		return nil
	}
	function, part, _ := strings.Cut(call.Name, "_")
	if !strings.EqualFold(function, w.Function) {
		syntax.Refuse(call.Span, "the window of this query is %s", w.Function)
	}
	if part != "start" && part != "end" {
		part = "time"
	}
	return boundColumn("window_"+part, w, call.Span)
}

func isAuxiliary(name string) bool {
	function, part, _ := strings.Cut(name, "_")
	return slices.Contains([]string{"tumble", "hop", "session"}, function) && slices.Contains([]string{"start", "end", "rowtime", "proctime"}, part)
}

// tableColumn returns the name of the column of the table function in FROM that e is, or "".
func (b *block) tableColumn(e syntax.Expr) string {
	path, ok := fieldPath(e)
	if !ok {
		return ""
	}
	steps := path.Steps
	if len(steps) == 2 && steps[0].Name == b.From.Alias {
		steps = steps[1:]
	}
	if len(steps) == 1 && slices.Contains(tableColumns, steps[0].Name) {
		return steps[0].Name
	}
	return ""
}

// groupsByTableWindow reports whether the SELECT aggregates each window of the table function, and reads its bounds only in the results.
func (b *block) groupsByTableWindow() bool {
	t := b.From.Windowed
	tells := func(key syntax.Expr) bool {
		name := b.tableColumn(b.selectedKey(key))
		return name != "" && (name != "window_start" || !t.Window.Cumulates)
	}
	sets := b.Sets
	if sets == nil {
		sets = [][]syntax.Expr{b.GroupBy}
	}
	lacksWindow := func(set []syntax.Expr) bool { return !slices.ContainsFunc(set, tells) }
	if b.Window != nil || b.Match != nil || b.joinsStreams() || slices.ContainsFunc(sets, lacksWindow) {
		return false
	}
	keys := slices.DeleteFunc(slices.Clone(b.GroupBy), func(key syntax.Expr) bool { return b.tableColumn(b.selectedKey(key)) != "" })
	if t.Window.Kind == syntax.Session && (b.Where != nil || b.Joins != nil || b.Sets != nil || !haveSameTexts(keys, t.PartitionBy)) {
		return false // its sessions are not those of the groups
	}
	ofRows := append(keys, b.Where)
	for _, j := range b.Joins {
		ofRows = append(ofRows, j.On, j.Source.Unnest)
	}
	b.Walk(func(e syntax.Expr) {
		if call, ok := e.(*syntax.Call); ok && isAggregate(call) {
			ofRows = append(ofRows, call)
		}
	})
	readsBound := false
	for _, e := range ofRows {
		syntax.Walk(e, func(e syntax.Expr) {
			readsBound = readsBound || b.tableColumn(b.selectedKey(e)) != "" && !isConstantExpression(e)
		})
	}
	return !readsBound
}

// selectedKey returns the expression that an entry of GROUP BY stands for, by its position or its alias.
func (b *block) selectedKey(key syntax.Expr) syntax.Expr {
	if v, _ := syntax.Constant(key); v.Kind() == value.KindInt && v.Int() >= 1 && v.Int() <= int64(len(b.Items)) {
		return b.Items[v.Int()-1].Expr
	}
	if b.tableColumn(key) != "" {
		return key
	}
	return b.selectedAs(key)
}

func haveSameTexts(a, b []syntax.Expr) bool {
	texts := func(list []syntax.Expr) (all []string) {
		for _, e := range list {
			all = append(all, syntax.Format(e))
		}
		slices.Sort(all)
		return slices.Compact(all)
	}
	return slices.Equal(texts(a), texts(b))
}

// joinsStreams reports whether FROM joins anything but tables and UNNEST.
func (b *block) joinsStreams() bool {
	return slices.ContainsFunc(b.Joins, func(j syntax.Join) bool {
		_, isTable := b.table(j.Source)
		return !isTable && j.Source.Unnest == nil
	})
}

// takeTableWindow makes the table function's window that of GROUP BY.
func (b *block) takeTableWindow() {
	t := b.From.Windowed
	isBound := func(key syntax.Expr) bool { return b.tableColumn(b.selectedKey(key)) != "" }
	b.GroupBy = slices.DeleteFunc(b.GroupBy, isBound)
	for i, set := range b.Sets {
		b.Sets[i] = slices.DeleteFunc(set, isBound)
	}
	for i, it := range b.Items {
		if name := b.tableColumn(it.Expr); it.Alias == "" && name != "" {
			b.Items[i].Alias = name
		}
	}
	b.RewriteResults(func(e syntax.Expr) syntax.Expr {
		if name := b.tableColumn(e); name != "" {
			return boundColumn(name, t.Window, e.Pos())
		}
		return nil
	})
	t.Source.Alias = b.From.Alias
	b.From, b.Window = t.Source, t.Window
}

// rowsOfWindows turns a table function into a subquery, whose window collects the rows and gives them again with its bounds.
func rowsOfWindows(source syntax.Source) syntax.Source {
	t := source.Windowed
	if t == nil {
		return source
	}
	at := t.Window.Span
	rows := &syntax.Call{Span: at, Name: "unnest", Args: []syntax.Expr{&syntax.Call{Span: at, Name: "collect", Star: true}}}
	s := &syntax.Select{
		Span: at, Items: []syntax.Item{{Span: at, Expr: rows, Alias: "window_row"}},
		From: t.Source, GroupBy: t.PartitionBy, Window: t.Window, Limit: syntax.NoLimit,
	}
	for _, name := range tableColumns {
		s.Items = append(s.Items, syntax.Item{Span: at, Expr: boundColumn(name, t.Window, at), Alias: name})
	}
	source.Windowed, source.Query, source.IsOfWindows = nil, &syntax.Query{Branches: []*syntax.Select{s}}, true
	return source
}

// implyWindow gives a GROUP BY of the bounds of a table function, in a later SELECT, the window of one instant. The rows of a window share that.
func (b *block) implyWindow() {
	if b.Window != nil || b.windows == noWindows {
		return
	}
	tells := func(key syntax.Expr) bool {
		t, isEdge := b.edge(b.selectedKey(key))
		return isEdge && t.isTimestamp && t.tellsWindow
	}
	lacksWindow := func(set []syntax.Expr) bool { return !slices.ContainsFunc(set, tells) }
	if !lacksWindow(b.GroupBy) && !slices.ContainsFunc(b.Sets, lacksWindow) {
		b.impliedWindow = &syntax.Window{Span: b.Span, Size: 1, Slide: 1}
	}
}

// requireWindow refuses to group the rows of a table function by the default window, which would count them in windows of another size.
func (b *block) requireWindow() {
	if b.windowed && b.Window == nil && b.impliedWindow == nil && !b.EmitsChanges && b.From.IsOfWindows {
		syntax.RefuseWithHint(b.Span, "GROUP BY window_start and window_end or, for totals over all the windows, end the query in EMIT CHANGES",
			"these groups span the windows of the table function, and so never end")
	}
}
