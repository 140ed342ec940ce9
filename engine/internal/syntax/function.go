package syntax

import "strings"

// EKuiperPrefix starts the name of each function that gives what eKuiper's gives, as in ekuiper.round. No query can spell such a call.
const EKuiperPrefix = "ekuiper."

// Script is a function that was given together with a query.
type Script struct {
	Name, Source string
	// Aggregate gives it, for each argument, an array of the values of a group.
	Aggregate bool
	// Start returns an instance with variables of its own. random draws a number from 0 up to 1, and now reads the query's clock.
	Start func(random func() float64, now func() int64) (func(args []any) (any, error), error)
}

// WrittenName returns the name by which the query's text knows the function.
func (e *Call) WrittenName() string {
	if e.Script != nil {
		return e.Script.Name
	}
	return strings.TrimPrefix(e.Name, EKuiperPrefix)
}
