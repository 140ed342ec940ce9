package dialect

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// operand returns e with eKuiper's meaning, where it is a path or an operator. Its own operands have been translated.
func (r *rule) operand(e syntax.Expr) syntax.Expr {
	switch e := e.(type) {
	case *syntax.Path:
		return r.path(e)
	case *syntax.Edit:
		e.X = r.wholeRow(&r.From, e.X.Pos())
	default:
		syntax.MakeStrict(e)
	}
	return e
}

func (r *rule) wholeRow(source *syntax.Source, at syntax.Span) *syntax.Path {
	row := &syntax.Path{Span: at, Qualified: true, Resolved: true}
	if len(r.Joins) > 0 {
		row.Source = source.Alias
	}
	return row
}

func (r *rule) path(path *syntax.Path) syntax.Expr {
	if path.Base != nil {
		return strictly(path, true)
	}
	if _, isMeta := syntax.MetaKey(path.Steps[0].Name); isMeta {
		return r.meta(path)
	}
	source, steps := r.origin(path)
	isQualified := len(steps) < len(path.Steps)
	if slices.ContainsFunc(path.Steps, func(step syntax.Step) bool { _, isStar := step.Index.(*syntax.Star); return isStar }) {
		if !isQualified || len(steps) > 1 {
			syntax.Refuse(path.Span, "only the name of a stream can come before .*, and nothing after it")
		}
		return r.wholeRow(source, path.Span)
	}
	r.checkDeclared(path)
	declared := r.declaredType(path)
	switch {
	case isQualified:
		path.Steps[0].Name = source.Alias
	case len(r.Joins) > 0 && r.hasSchema():
		path.Steps = slices.Insert(path.Steps, 0, syntax.Step{Span: path.Steps[0].Span, Name: source.Alias})
	}
	return strictly(path, declared == nil && source.Typing.Floats || declared != nil && declared.Name == "float")
}

func strictly(path *syntax.Path, givesFloat bool) *syntax.Path {
	for i := range path.Steps {
		step := &path.Steps[i]
		step.Strict, step.GivesFloat = true, givesFloat
		if bounds, isSlice := step.Index.(*syntax.Slice); isSlice {
			checkSlice(bounds, step.Span)
		}
	}
	return path
}

func checkSlice(bounds *syntax.Slice, at syntax.Span) {
	from, isKnown := syntax.Constant(bounds.From)
	to, _ := syntax.Constant(bounds.To)
	if (isKnown || bounds.From == nil) && to.Kind() == value.KindInt && to.Int() >= 0 && from.Float() >= to.Float() {
		syntax.Refuse(at, "a slice must start before its end")
	}
}

// requireBoolean returns a condition for which any value but a boolean or NULL is an error. condition may be nil.
func requireBoolean(condition syntax.Expr) syntax.Expr {
	switch condition.(type) {
	case *syntax.Path, *syntax.Case, *syntax.Shared:
		always := &syntax.Literal{Span: condition.Pos(), Value: value.Bool(true)}
		return &syntax.Chain{Span: always.Span, Terms: []syntax.Expr{condition, always}, Ops: []string{"AND"}, Strict: true}
	default:
		return condition
	}
}
