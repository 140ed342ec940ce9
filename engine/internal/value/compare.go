package value

import (
	"cmp"
	"math"
	"strings"
)

// CompareNumbers orders two numbers exactly, even an int64 that no float64 can hold.
func CompareNumbers(a, b Value) int {
	if a.kind == KindInt && b.kind == KindInt {
		return cmp.Compare(a.Int(), b.Int())
	}
	switch x, y := a.Float(), b.Float(); {
	case x < y:
		return -1
	case x > y:
		return 1
	case a.kind == b.kind:
		return 0
	case a.kind == KindInt:
		return compareRounded(a.Int(), y)
	default:
		return -compareRounded(b.Int(), x)
	}
}

// compareRounded orders i and the float that i rounds to.
func compareRounded(i int64, f float64) int {
	if f >= math.MaxInt64 {
		return -1
	}
	return cmp.Compare(i, int64(f))
}

// Compare orders a and b as the < operator does; ok is false when their types have no order.
func (c *Calendar) Compare(a, b Value) (order int, ok bool) {
	switch {
	case a.IsNumber() && b.IsNumber():
		return CompareNumbers(a, b), true
	case a.kind == b.kind:
		return Rank(a, b), !a.IsNull() && !a.IsCompound()
	case a.kind == KindTime || b.kind == KindTime:
		x, errA := c.Instant(a, ByMagnitude)
		y, errB := c.Instant(b, ByMagnitude)
		return cmp.Compare(x, y), errA == nil && errB == nil
	}
	x, okA := a.Number()
	y, okB := b.Number()
	if !okA || !okB {
		return 0, false
	}
	return CompareNumbers(x, y), true
}

// RankTimes is Rank for two values of one kind, which go by time if both spell one.
func (c *Calendar) RankTimes(a, b Value) int {
	x, errA := c.Instant(a, ByMagnitude)
	y, errB := c.Instant(b, ByMagnitude)
	if errA != nil || errB != nil {
		return Rank(a, b)
	}
	return cmp.Compare(x, y)
}

// Rank is a total order for sorting: by kind first, with NULL lowest.
func Rank(a, b Value) int {
	switch {
	case a.IsNumber() && b.IsNumber():
		return CompareNumbers(a, b)
	case a.kind != b.kind:
		return cmp.Compare(a.kind, b.kind)
	case a.kind == KindBool || a.kind == KindTime:
		return cmp.Compare(a.Int(), b.Int())
	default:
		return strings.Compare(a.text, b.text)
	}
}

// SpelledBool returns the boolean that v spells, if it is the text true or false in any letter case.
func (v Value) SpelledBool() (Value, bool) {
	if v.kind != KindText || len(v.text) != len("true") && len(v.text) != len("false") {
		return Null, false
	}
	isTrue := strings.EqualFold(v.text, "true")
	return Bool(isTrue), isTrue || strings.EqualFold(v.text, "false")
}
