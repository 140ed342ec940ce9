package diff

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/value"
)

// identity is the same for two things, of either plan, if they mean the same. It is 0 for nothing.
type identity int

// identities numbers the meanings of two plans.
type identities struct {
	// ignoresNames is set if each plan reads one stream, whose name then does not matter.
	ignoresNames bool
	numbers      map[string]identity
	expressions  map[*typed.Expr]identity
	origins      map[*logical.Node]identity
	filters      map[*logical.Node]identity
	// key is scratch.
	key []byte
}

func newIdentities(ignoresNames bool) *identities {
	return &identities{
		ignoresNames: ignoresNames, numbers: map[string]identity{}, expressions: map[*typed.Expr]identity{},
		origins: map[*logical.Node]identity{}, filters: map[*logical.Node]identity{},
	}
}

// of returns the identity of a list of texts, numbers and other identities.
func (s *identities) of(traits ...any) identity {
	s.key = s.key[:0]
	for _, trait := range traits {
		s.key = append(appendTrait(s.key, trait), ',')
	}
	id := s.numbers[string(s.key)]
	if id == 0 {
		id = identity(len(s.numbers) + 1)
		s.numbers[string(s.key)] = id
	}
	return id
}

// appendTrait spells a trait so that it differs from any other. It spares the common ones the cost of fmt.
func appendTrait(key []byte, trait any) []byte {
	switch trait := trait.(type) {
	case identity:
		return strconv.AppendInt(append(key, '#'), int64(trait), 10)
	case typed.Kind:
		return append(key, '^', byte(trait))
	case string:
		return append(append(strconv.AppendInt(append(key, '$'), int64(len(trait)), 10), ':'), trait...)
	case []identity:
		for _, id := range trait {
			key = strconv.AppendInt(append(key, '+'), int64(id), 10)
		}
		return key
	default:
		return fmt.Appendf(key, "%#v", trait)
	}
}

func (s *identities) streamName(name string) string {
	if s.ignoresNames {
		return ""
	}
	return name
}

func calendarText(c *value.Calendar) string {
	if c == nil {
		c = new(value.Calendar)
	}
	return fmt.Sprintf("%q %q", c.Zone, c.Layout)
}

func (s *identities) expression(e *typed.Expr) identity {
	if e == nil {
		return 0
	}
	id, known := s.expressions[e]
	if known {
		return id
	}
	switch e.Kind {
	case typed.Stream:
		id = s.of(e.Kind, s.streamName(e.Op))
	case typed.Kept:
		id = s.part(e.Part.Holds, e.Part.Form)
	case typed.Fallback:
		id = s.expression(e.Args[0])
	default:
		id = s.of(e.Kind, e.Op, e.Path, s.list(e.Args), calendarText(e.Calendar))
	}
	s.expressions[e] = id
	return id
}

func (s *identities) list(expressions []*typed.Expr) []identity {
	ids := make([]identity, len(expressions))
	for i, e := range expressions {
		ids[i] = s.expression(e)
	}
	return ids
}

func (s *identities) part(holds *typed.Expr, form string) identity {
	return s.of(typed.Kept, s.expression(holds), form)
}

func (s *identities) parts(parts []*typed.Part) []identity {
	ids := make([]identity, len(parts))
	for i, part := range parts {
		ids[i] = s.part(part.Holds, part.Form)
	}
	return ids
}

// origin says what each row of a node stands for, and what its time is.
// It leaves out whatever only removes rows or changes their columns.
func (s *identities) origin(node *logical.Node) identity {
	id, known := s.origins[node]
	if !known {
		id = s.computeOrigin(node)
		s.origins[node] = id
	}
	return id
}

func (s *identities) computeOrigin(node *logical.Node) identity {
	var from []identity
	for _, input := range node.From {
		from = append(from, s.origin(input))
	}
	switch op := node.Op.(type) {
	case *logical.Scan:
		if op.IsTable {
			return s.of("table", op.Name)
		}
		if op.Rows != nil {
			return s.of("values", slices.Collect(op.Rows.All), op.Timing.Field, s.reading(&op.Timing))
		}
		return s.of("stream", s.streamName(op.Name), op.Timing.Field, s.reading(&op.Timing))
	case *logical.Retime:
		return s.of("time", from, s.expression(op.Time), s.reading(&op.Timing))
	case *logical.Group:
		return s.of("group", from, s.list(op.Keys))
	case *logical.Rank:
		return s.of("rank", from, s.list(op.Partition), s.list(op.Order), op.Directions, op.Spec.NewestFirst, op.Spec.Deletes != nil)
	case *logical.LiveJoin:
		return s.of("live join", from, s.pairs(&op.Pairs))
	case *logical.Redate:
		return s.of("time", from, s.expression(op.Time), s.reading(&op.Timing), op.Computed)
	case *logical.Window:
		return s.of("window", from, windowText(op), s.list(op.Keys), op.KeyTime != nil, s.list(op.Partition))
	case *logical.Match:
		return s.of("match", from, op.Pattern, op.Rules, s.list(op.Selection()), s.reading(op.Spec.Order), op.KeyTime != nil)
	case *logical.StreamJoin:
		return s.of("join", from, s.pairs(&op.Pairs), op.Spec.AsOf, op.Spec.Low, op.Spec.High, calendarText(&op.Pairing.Calendar))
	case *logical.TableJoin:
		return s.of("table join", from[0], s.pairs(&op.Pairs), op.RemoteKey)
	case *logical.UpsertJoin:
		return s.of("table join", from[0], s.pairs(&op.Pairs), "")
	case *logical.UnnestJoin:
		return s.of("unnest", from, s.expression(op.Array))
	case *logical.Unnest:
		return s.of("unnest", from, s.expression(op.Array))
	case *logical.Union:
		return s.of("union", from)
	default:
		return from[0]
	}
}

// reading is how a value is read as a time.
func (s *identities) reading(t *flow.Timing) identity {
	if t == nil || t.Timestamp == nil {
		return 0
	}
	return s.of(t.Unit, calendarText(&t.Calendar))
}

func (s *identities) pairs(p *logical.Pairs) identity {
	return s.of(p.Pairing.Keep, s.expression(p.On))
}

// windowText leaves out a trigger and conditions, which can change, and a zone that moves no edge.
func windowText(w *logical.Window) string {
	switch spec := w.Spec; spec.Kind {
	case syntax.Global:
		return "global"
	case syntax.Counting:
		return strconv.FormatInt(spec.Count, 10)
	case syntax.Session:
		return syntax.FormatWindow(spec.Window)
	case syntax.Stepped, syntax.State, syntax.Trailing, syntax.Capped:
		return fmt.Sprint(spec.Kind, spec.Count, spec.Step, spec.Size, spec.Delay, spec.Twice, spec.Longest, spec.Anchor, spec.IsShared, spec.Closes != nil)
	default:
		return fmt.Sprint(spec.Size, spec.Slide, spec.Start(), spec.Months, spec.Cumulates, w.Zone, spec.Anchor)
	}
}

// state says what gives a node's state its meaning, apart from its parts. It is 0 for a node that keeps nothing between windows.
func (s *identities) state(node *logical.Node) identity {
	switch op := node.Op.(type) {
	case *logical.Scan, *logical.Redate, *logical.Window, *logical.Match, *logical.StreamJoin:
		return s.origin(node)
	case *logical.UpsertJoin:
		return s.of("rows", op.Partner, op.Key, s.parts(op.Pairing.KeyParts[join.Right]), calendarText(&op.Pairing.Calendar))
	case *logical.Analyze:
		if op.OfWindow != nil {
			return 0
		}
		return s.of("analyze", s.origin(node))
	case *logical.InOrder:
		if op.Passes {
			return 0
		}
		return s.of("in order", s.origin(node), s.expression(op.Row))
	case *logical.Distinct:
		if op.Scope != logical.OfStream {
			return 0
		}
		if slices.ContainsFunc(op.Columns, func(c logical.Column) bool { return c.Role != flow.Named }) { // it remembers whole rows, with their names
			return s.of("distinct", s.origin(node), s.expression(logical.ObjectOf(op.Columns)))
		}
		return s.of("distinct", s.origin(node))
	case *logical.Limit:
		if op.Scope != logical.OfStream {
			return 0
		}
		return s.of("limit", s.origin(node))
	default:
		return s.liveState(node)
	}
}

// filtering says which conditions a node's rows have passed. It tells apart the stages of one query that have the same state.
func (s *identities) filtering(node *logical.Node) identity {
	id, known := s.filters[node]
	if known {
		return id
	}
	var condition *typed.Expr
	switch op := node.Op.(type) {
	case *logical.Filter:
		condition = op.Condition
	case *logical.Window:
		condition = op.KeyTime.Filter()
	case *logical.Match:
		condition = op.KeyTime.Filter()
	}
	var from []identity
	for _, input := range node.From {
		from = append(from, s.filtering(input))
	}
	if condition == nil && len(from) == 1 {
		id = from[0]
	} else {
		id = s.of(from, s.expression(condition))
	}
	s.filters[node] = id
	return id
}
