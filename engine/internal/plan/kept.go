package plan

import (
	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/typed"
)

// kept collects the columns that an operator holds of each row. project computes them, just before it.
type kept struct {
	project *logical.Project
	parts   []*typed.Part
	byText  map[string]keptColumn
}

// keptColumn is how a column is read afterwards.
type keptColumn struct {
	read  eval.Func
	value *typed.Expr
}

func newKept() *kept {
	return &kept{project: &logical.Project{IsImplied: true}, byText: map[string]keptColumn{}}
}

// column returns the one with this canonical text, and binds it only the first time.
func (k *kept) column(text string, role flow.Role, bind func() (eval.Func, *typed.Expr)) keptColumn {
	if column, isKept := k.byText[text]; isKept {
		return column
	}
	read, holds := bind()
	part := &typed.Part{Name: text, Holds: holds}
	k.byText[text] = keptColumn{eval.Slot(len(k.parts)), part.Value()}
	k.parts, k.project.Values = append(k.parts, part), append(k.project.Values, read)
	k.project.Columns = append(k.project.Columns, logical.Column{Column: flow.Column{Name: text, Role: role}, Value: holds})
	return k.byText[text]
}
