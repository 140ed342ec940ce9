package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// chooseTime returns the column that the block's window is to go by, or nil if it takes the rows' time as it is.
// That is the column of one of Flink's windows, or a TIMESTAMP that names one side of a join. It also dates the streams, unless something else does.
func (b *block) chooseTime() *syntax.Path {
	timestamp, w := b.options[optionTimestamp], b.Window
	switch {
	case w != nil && w.Function != "":
		b.dateStreams(w.Time)
		return w.Time
	case timestamp != nil && timestamp.isImplied && b.windowed:
		delete(b.options, optionTimestamp)
	case timestamp != nil && b.windowed && b.namesOneSide(timestamp.path):
		b.dateStreams(timestamp.path)
		timestamp.heeded = true
		return timestamp.path
	}
	return nil
}

// namesOneSide reports whether a path starts with the alias of a source, and the block joins another stream that it would have to date.
func (b *block) namesOneSide(path *syntax.Path) bool {
	owner, isColumn := b.owner(path)
	if owner == "" || isColumn || len(path.Steps) < 2 {
		return false
	}
	sources := []syntax.Source{b.From}
	for _, j := range b.Joins {
		sources = append(sources, j.Source)
	}
	isOwner := func(s syntax.Source) bool { _, isTable := b.table(s); return s.Alias == owner && !isTable }
	return slices.ContainsFunc(sources, isOwner) && slices.ContainsFunc(sources, func(s syntax.Source) bool { return s.Alias != owner && b.isStream(s) })
}

func (b *block) isStream(s syntax.Source) bool {
	_, isTable := b.table(s)
	return s.Name != "" && !isTable && b.around.named[s.Name] == nil
}

// dateStreams makes a window's column the TIMESTAMP of the block. nil asks for arrival time.
func (b *block) dateStreams(column *syntax.Path) {
	former := b.options[optionTimestamp]
	if column == nil || b.Batch {
		delete(b.options, optionTimestamp)
		return
	}
	path := &syntax.Path{Span: column.Span, Steps: slices.Clone(column.Steps)}
	if owner, isColumn := b.owner(path); owner != "" && !isColumn && len(path.Steps) > 1 {
		path.Steps = path.Steps[1:]
	}
	isLoneStream := b.isStream(b.From) && !b.joinsStreams()
	switch {
	case former == nil || former.isImplied || former.path == column:
	case !isLoneStream || syntax.Format(former.path) == syntax.Format(path):
		return
	case !slices.ContainsFunc(b.Options, func(o syntax.Option) bool { return o.Name == optionTimestamp }):
		former.heeded = true // it is a default, and gave way as defaults do
	}
	option := syntax.Option{Span: column.Span, Name: optionTimestamp, ValueAt: column.Span}
	b.options[optionTimestamp] = &setting{Option: option, path: path, isImplied: true}
}

// goByColumn gives the rows the time of that column, unless they have it.
func (b *block) goByColumn(column *syntax.Path) {
	if column == nil || b.Batch {
		return
	}
	b.requireFinal("window")
	path := &syntax.Path{Span: column.Span, Steps: slices.Clone(column.Steps)}
	b.qualify(path)
	if sources := b.candidates(path); path.AnySource && len(sources) == 1 {
		path.Source, path.AnySource = sources[0].alias, false
	}
	lag, follows := b.trailing(path)
	if follows && (lag.slack == 0 && !lag.isEdge || lag.isEnd && lag.slack > 0) {
		return // the rows have that time or, with window_time, one in the same millisecond
	}
	timing := b.timeKey(path, b.binder.Bind(path))
	timing.Clause = "the window"
	b.spell("window by %s %d", spellTiming(timing), lag.slack)
	b.windows = noWindows
	if follows && lag.slack != flow.Never {
		b.then(&logical.Retime{Timing: timing, Slack: lag.slack, Time: b.checker(b.relation).check(path)})
		return
	}
	input := &Input{Scan: logical.Scan{Timing: timing}, options: b.options}
	b.allowDisorder(&input.Timing)
	b.redate(b.relation, input, path, flow.Redating{ByWindow: b.grouped})
	b.inputs, b.followers, b.afterTimeWindow, b.redated = []*Input{input}, nil, false, append(b.redated, input)
}
