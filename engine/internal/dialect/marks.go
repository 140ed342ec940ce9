package dialect

import "github.com/weirsql/weir/engine/internal/syntax"

// markColumns has each whole float of the results written as 21.0, so that the next rule can tell it from an integer.
func (r *rule) markColumns() {
	for i := range r.Items {
		item := &r.Items[i]
		if item.Expr == nil {
			item.Marking = rowMarking(r.sourceNamed(item.Qualifier))
		} else {
			item.Marking = r.markingOf(item.Expr)
		}
	}
}

func rowMarking(source *syntax.Source) *syntax.Marking {
	return &syntax.Marking{Type: &syntax.DeclaredType{Fields: source.Typing.Fields}, Floats: source.Typing.Floats}
}

// markingOf follows an expression to its source. The numbers in any other array or object are floats, as they are to a path into it.
func (r *rule) markingOf(e syntax.Expr) *syntax.Marking {
	switch e := e.(type) {
	case *syntax.Shared:
		return r.markingOf(e.X)
	case *syntax.Path:
		if e.Base == nil && len(e.Steps) > 0 {
			source, _ := r.origin(e)
			return &syntax.Marking{Type: r.declaredType(e), Floats: source.Typing.Floats}
		}
	case *syntax.Call:
		switch {
		case len(e.Args) != 1:
		case e.Name == "unnest":
			array := r.markingOf(e.Args[0])
			if array.Type != nil {
				array.Type = array.Type.Element
			}
			return array
		case e.Name == "collect":
			return &syntax.Marking{Type: &syntax.DeclaredType{Element: r.declaredType(e.Args[0])}, Floats: true}
		}
	}
	return &syntax.Marking{Floats: true}
}
