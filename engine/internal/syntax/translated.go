package syntax

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
)

// What is here has no spelling in Weir's SQL. The translation of a dialect asks for it.

// Typing gives types to the rows of a source.
type Typing struct {
	// Fields is empty for rows that have no schema.
	Fields []DeclaredField
	// Floats makes a float of each number that has no declared type.
	Floats bool
	// Checks rejects a row that has a value of the wrong type, and hides the fields that are not declared.
	Checks bool
	// Validates also gives fields their defaults, rejects a row that lacks one, and reads a DATETIME by TimeFormat.
	Validates  bool
	TimeFormat string
}

// FieldNamed returns the field of that name, or nil.
func FieldNamed(fields []DeclaredField, name string) *DeclaredField {
	if at := slices.IndexFunc(fields, func(field DeclaredField) bool { return field.Name == name }); at >= 0 {
		return &fields[at]
	}
	return nil
}

// Omission says when a column is left out of a result.
type Omission uint8

// The omissions. A missing field is one that the row lacks, rather than one that it has as null.
const (
	OmitNever Omission = iota
	OmitMissing
	OmitNull
	OmitAlways
)

// Marking has a column's whole floats written as 21.0. An array or an object is JSON, which does not tell its floats from its integers, so this does.
type Marking struct {
	// Type is the column's, or nil.
	Type *DeclaredType
	// Floats makes a float of each number in it that has no declared type.
	Floats bool
}

// Shared is an expression that stands in several places, and is computed once for each row. Memo is the same in each.
type Shared struct {
	Span
	X    Expr
	Memo int
}

// Operands implements Expr.
func (e *Shared) Operands() []Expr { return []Expr{e.X} }

// Computed returns a constant in a form that is no literal, for a place where a literal has a meaning of its own.
func Computed(constant Expr) Expr {
	always := &Literal{Span: constant.Pos(), Value: value.Bool(true)}
	return &Case{Span: always.Span, When: []Expr{always}, Then: []Expr{constant}}
}

// IsStrict reports whether e is an operator that converts nothing: operands of the wrong type are an error, and a test of NULL is false.
func IsStrict(e Expr) bool {
	flag := strictFlag(e)
	return flag != nil && *flag
}

// MakeStrict makes e strict, if it is an operator that can be.
func MakeStrict(e Expr) {
	if flag := strictFlag(e); flag != nil {
		*flag = true
	}
}

func strictFlag(e Expr) *bool {
	switch e := e.(type) {
	case *Unary:
		return &e.Strict
	case *Chain:
		return &e.Strict
	case *Comparison:
		return &e.Strict
	case *In:
		return &e.Strict
	case *Between:
		return &e.Strict
	case *Like:
		return &e.Strict
	case *Case:
		if e.Subject != nil {
			return &e.Strict
		}
	}
	return nil
}
