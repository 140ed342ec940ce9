package engine

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// QuoteName returns the name of a field as SQL spells it: bare where it can be, and otherwise in backticks.
func QuoteName(name string) string { return syntax.FormatName(name) }

// StreamOf returns the stream that a row says it belongs to, by [Row.Stream] or else by the field of [WithStreamField].
// It is empty if the row does not say.
func (q *Query) StreamOf(row Row) string {
	if row.Stream != "" || q.streamShape == nil {
		return row.Stream
	}
	env := new(eval.Env)
	if decode(&row, &decoder{Decoder: jsonrow.Decoder{Shape: q.streamShape}}, make([]value.Value, q.streamShape.Slots()), env) != nil {
		return ""
	}
	name := q.streamField(env)
	if name.IsNull() {
		return ""
	}
	return strings.Clone(env.Text(name))
}
