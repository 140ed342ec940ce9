package gotemplate

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// JSON does not say whether 22 is a count or a temperature. So these take the place of Go's
// comparisons and printf, which would fail for one row and work for the next, whose value is 21.5.

var errIncomparable = errors.New("incompatible types for comparison")

// compare orders two numbers of any types, or two texts.
func compare(a, b any) (int, error) {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	if x.Kind() == reflect.String && y.Kind() == reflect.String {
		return strings.Compare(x.String(), y.String()), nil
	}
	if x.CanInt() && y.CanInt() {
		return cmp.Compare(x.Int(), y.Int()), nil
	}
	first, isFirstNumber := floatOf(x)
	second, isSecondNumber := floatOf(y)
	if !isFirstNumber || !isSecondNumber {
		return 0, errIncomparable
	}
	return cmp.Compare(first, second), nil
}

func floatOf(value reflect.Value) (_ float64, isNumber bool) {
	switch {
	case value.CanInt():
		return float64(value.Int()), true
	case value.CanUint():
		return float64(value.Uint()), true
	case value.CanFloat():
		return value.Float(), true
	}
	return 0, false
}

func ordered(holds func(order int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		order, err := compare(a, b)
		return holds(order), err
	}
}

func equals(a, b any) (bool, error) {
	order, err := compare(a, b)
	switch {
	case err == nil:
		return order == 0, nil
	case a == nil || b == nil:
		return a == nil && b == nil, nil
	case reflect.TypeOf(a) == reflect.TypeOf(b) && reflect.ValueOf(a).Comparable():
		return a == b, nil
	}
	return false, err
}

func equalsAny(a, b any, others ...any) (bool, error) {
	isEqual, err := equals(a, b)
	if isEqual || err != nil || len(others) == 0 {
		return isEqual, err
	}
	return equalsAny(a, others[0], others[1:]...)
}

func differs(a, b any) (bool, error) {
	isEqual, err := equals(a, b)
	return !isEqual, err
}

// whole is a number that takes the verbs of a float too.
type whole int64

func (w whole) Format(state fmt.State, verb rune) {
	if strings.ContainsRune("eEfFgG", verb) {
		fmt.Fprintf(state, fmt.FormatString(state, verb), float64(w))
	} else {
		fmt.Fprintf(state, fmt.FormatString(state, verb), int64(w))
	}
}

func printf(format string, args ...any) string {
	for i, arg := range args {
		if number, isWhole := arg.(int64); isWhole {
			args[i] = whole(number)
		}
	}
	return fmt.Sprintf(format, args...)
}
