package syntax

import (
	"reflect"
	"slices"
)

// Rewrite returns what replace gives for e or, where that is nil, e with its operands rewritten in place. e may be nil.
func Rewrite(e Expr, replace func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	if replaced := replace(e); replaced != nil {
		return replaced
	}
	for _, operand := range OperandPlaces(e) {
		*operand = Rewrite(*operand, replace)
	}
	return e
}

// OperandPlaces returns the places that hold the operands of e.
func OperandPlaces(e Expr) []*Expr {
	switch e := e.(type) {
	case *Path:
		places := []*Expr{&e.Base}
		for i := range e.Steps {
			places = append(places, &e.Steps[i].Index)
		}
		return places
	case *Slice:
		return []*Expr{&e.From, &e.To}
	case *Shared:
		return []*Expr{&e.X}
	case *Edit:
		return append(placesOf(e.Values), &e.X)
	case *Array:
		return placesOf(e.Elements)
	case *Unary:
		return []*Expr{&e.X}
	case *Chain:
		return placesOf(e.Terms)
	case *Comparison:
		return []*Expr{&e.X, &e.Y}
	case *Is:
		return []*Expr{&e.X}
	case *In:
		return append(placesOf(e.List), &e.X)
	case *InQuery:
		return []*Expr{&e.X}
	case *Between:
		return []*Expr{&e.X, &e.Low, &e.High}
	case *Like:
		return []*Expr{&e.X, &e.Pattern}
	case *Case:
		return append(append(placesOf(e.When), placesOf(e.Then)...), &e.Subject, &e.Else)
	case *Cast:
		return []*Expr{&e.X, &e.Type}
	case *Call:
		places := append(placesOf(e.Args), &e.Filter)
		if e.Over != nil {
			places = append(append(append(places, &e.Over.When), placesOf(e.Over.PartitionBy)...), placesOfOrder(e.Over.OrderBy)...)
		}
		return places
	default:
		return nil
	}
}

func placesOf(list []Expr) (places []*Expr) {
	for i := range list {
		places = append(places, &list[i])
	}
	return places
}

func placesOfOrder(keys []SortKey) (places []*Expr) {
	for i := range keys {
		places = append(places, &keys[i].Expr)
	}
	return places
}

// RewriteResults rewrites the clauses that follow GROUP BY.
func (s *Select) RewriteResults(replace func(Expr) Expr) {
	places := append(placesOfOrder(s.OrderBy), &s.Having, &s.Qualify)
	for i := range s.Items {
		places = append(places, &s.Items[i].Expr)
	}
	for _, place := range places {
		*place = Rewrite(*place, replace)
	}
}

// Clone returns a copy of e that shares no node with it.
func Clone(e Expr) Expr {
	if e == nil {
		return nil
	}
	node := reflect.New(reflect.TypeOf(e).Elem())
	node.Elem().Set(reflect.ValueOf(e).Elem())
	copied := node.Interface().(Expr)
	switch c := copied.(type) {
	case *Path:
		c.Steps = slices.Clone(c.Steps)
	case *Edit:
		c.Values = slices.Clone(c.Values)
	case *Array:
		c.Elements = slices.Clone(c.Elements)
	case *Chain:
		c.Terms = slices.Clone(c.Terms)
	case *In:
		c.List = slices.Clone(c.List)
	case *Case:
		c.When, c.Then = slices.Clone(c.When), slices.Clone(c.Then)
	case *Call:
		c.Args = slices.Clone(c.Args)
		if c.Over != nil {
			over := *c.Over
			over.PartitionBy, over.OrderBy, c.Over = slices.Clone(over.PartitionBy), slices.Clone(over.OrderBy), &over
		}
	}
	for _, operand := range OperandPlaces(copied) {
		*operand = Clone(*operand)
	}
	return copied
}

// RewriteUp replaces the operands of e, and then e itself, with what replace gives for each. e may be nil.
func RewriteUp(e Expr, replace func(Expr) Expr) Expr {
	if e == nil {
		return nil
	}
	for _, operand := range OperandPlaces(e) {
		*operand = RewriteUp(*operand, replace)
	}
	return replace(e)
}

// RewriteAll applies RewriteUp to every expression of the query, but not to those of its subqueries or its MATCH_RECOGNIZE.
func (s *Select) RewriteAll(replace func(Expr) Expr) {
	for _, place := range s.Places() {
		*place = RewriteUp(*place, replace)
	}
}

// Places returns those that hold the expressions of the query, but not those of its subqueries or its MATCH_RECOGNIZE.
func (s *Select) Places() []*Expr {
	places := slices.Concat(placesOfOrder(s.OrderBy), placesOf(s.GroupBy), []*Expr{&s.Where, &s.Having, &s.Qualify})
	for i := range s.Items {
		places = append(places, &s.Items[i].Expr)
		for j := range s.Items[i].Replace {
			places = append(places, &s.Items[i].Replace[j].Expr)
		}
	}
	for i := range s.Joins {
		places = append(places, &s.Joins[i].On)
	}
	if s.Window != nil {
		places = append(places, s.Window.places()...)
	}
	return places
}
