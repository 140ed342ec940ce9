package jsonrow

import (
	"math"
	"slices"
	"unicode/utf8"
	"unsafe"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// template is a valid row with its strings, numbers and literals left open. A row that has the same bytes between
// valid ones of its own is valid too, and has each field in the same place. So no name in it is read or looked up.
type template struct {
	// program is a series of steps: a width, a length, an action, and that many bytes which the row must have next.
	// The width is a hint. It is that of the scalar before the step, and a run may set it to 0 once that has varied.
	program []byte
	// fills says where each slot's value comes from.
	fills []fill
	// captures counts the steps that capture.
	captures int
}

// action is what follows the bytes of a step. The assembly has these numbers too.
type action = byte

const (
	skipScalar action = iota
	captureScalar
	capturePlace // at which an array or an object starts or ends
	goOn
	finish // which captures its place too
)

const (
	// stepHead is the number of a step's bytes before those of the row.
	stepHead = 3
	// longestStep is the width of a vector, of which a program has one more at its end.
	longestStep    = 32
	longestProgram = 256 << 10
)

// capture is a place in a row, or a scalar. The assembly has its layout too.
type capture struct {
	start, end uint32
	// mantissa has the digits of a number, of which so many are decimals. That is unparsed if they are too many.
	mantissa, decimals int64
}

const unparsed = -1

// fill is where one slot's value comes from.
type fill struct {
	source fillSource
	// first is the index of its capture, and last that of the end of an array or an object.
	first, last int32
}

type fillSource uint8

const (
	fromNothing fillSource = iota
	fromNoMember
	fromScalar
	fromCompound
)

// verdict is the outcome of running a program. The assembly has these numbers too.
type verdict int

const (
	differs verdict = iota
	fits
	// fitsIfUTF8 is for a row with a string that is not ASCII.
	fitsIfUTF8
)

// decode reports whether the row fits, and only then fills the slots.
func (t *template) decode(row []byte, slots []value.Value, captures []capture) bool {
	var v verdict
	if hasVectors && mayReadPast(row) { // as in run, which is too large to be inlined
		v = runByVectors(t.program, row, captures)
	} else {
		v = runByWords(t.program, row, captures)
	}
	if v == differs || int(captures[t.captures-1].start) != len(row) || v == fitsIfUTF8 && !utf8.Valid(row) {
		return false
	}
	slots = slots[:len(t.fills)]
	for i := t.fillUsual(0, unsafe.Pointer(unsafe.SliceData(row)), slots, captures); i < len(slots); {
		slots[i] = t.fills[i].unusual(row, captures)
		i = t.fillUsual(i+1, unsafe.Pointer(unsafe.SliceData(row)), slots, captures)
	}
	return true
}

// fillUsual fills the slots from the one at an index on, and returns the index of the first that takes an unusual value.
// It makes no call, and checks no bound in the row, against which the captures have been held.
func (t *template) fillUsual(from int, row unsafe.Pointer, slots []value.Value, captures []capture) int {
	const mostDecimals = 6 // a smaller number is written with an exponent
	fills := t.fills[:len(slots)]
	for i := uint(from); i < uint(len(fills)); i++ {
		if source := fills[i].source; source != fromScalar {
			if source != fromNothing {
				return int(i)
			}
			slots[i] = value.Value{}
			continue
		}
		c := &captures[fills[i].first]
		start, length := unsafe.Add(row, c.start), c.end-c.start
		first := *(*byte)(start)
		if first == '"' {
			slots[i] = value.Text(unsafe.String((*byte)(unsafe.Add(start, 1)), length-2))
			continue
		}
		mantissa := c.mantissa
		if first == '-' {
			mantissa = -mantissa
		}
		switch decimals := uint64(c.decimals); {
		case first > '9' || decimals > mostDecimals:
			return int(i)
		case decimals == 0:
			slots[i] = value.Int(mantissa)
		case mantissa == 0 && first == '-':
			return int(i)
		default:
			if *(*byte)(unsafe.Add(start, length-1)) == '0' {
				length = 0 // that is not its shortest form
			}
			slots[i] = value.SpelledFloat(float64(mantissa)/powersOfTen[decimals], unsafe.String((*byte)(start), length))
		}
	}
	return len(slots)
}

// unusual returns a value at which fillUsual has stopped.
func (f fill) unusual(row []byte, captures []capture) value.Value {
	if f.source == fromNoMember {
		return value.NoMember
	}
	c := &captures[f.first]
	switch first := row[c.start]; {
	case first == '{':
		return value.Object(value.View(row[c.start:captures[f.last].start]))
	case first == '[':
		return value.Array(value.View(row[c.start:captures[f.last].start]))
	case first > '9':
		v, _ := literal(row, int(c.start))
		return v
	case c.decimals == unparsed:
		return Number(row[c.start:c.end])
	default:
		return Decimal(c.mantissa, int(c.decimals), value.View(row[c.start:c.end]))
	}
}

// learner makes a template of a valid row.
type learner struct {
	*template
	scan scanner
	// done is how much of the row the program covers.
	done int
	// width is that of the scalar which the last step ends with, or 0.
	width byte
}

// learn makes t the template of a row that shape has decoded. It reports false if that is too large.
func (t *template) learn(row []byte, shape *Shape, arena *value.Arena) bool {
	t.program, t.captures = t.program[:0], 0
	t.fills = slices.Grow(t.fills[:0], shape.Slots())[:shape.Slots()]
	clear(t.fills)
	l := learner{template: t, scan: scanner{data: row, arena: arena}}
	if l.value(l.scan.space(0), shape) == failed {
		return false
	}
	l.step(len(row), finish)
	var padding [longestStep]byte
	t.program = append(t.program, padding[:]...)
	return len(t.program) <= longestProgram
}

// step adds the bytes up to end, and then an action. It returns the index of that action's capture.
func (l *learner) step(end int, then action) int32 {
	for ; end-l.done > longestStep && len(l.program) <= longestProgram; l.done += longestStep {
		l.program = append(append(l.program, l.width, longestStep, goOn), l.scan.data[l.done:l.done+longestStep]...)
		l.width = 0
	}
	if len(l.program) <= longestProgram {
		l.program = append(append(l.program, l.width, byte(end-l.done), then), l.scan.data[l.done:end]...)
	}
	l.done, l.width = end, 0
	if then != skipScalar && then != goOn {
		l.captures++
	}
	return int32(l.captures - 1)
}

// value covers the value at i, which shape reads unless it is nil. It returns where that ends, or failed if it can have no template.
func (l *learner) value(i int, shape *Shape) (end int) {
	if len(l.program) > longestProgram {
		return failed
	}
	isRead := shape != nil && shape.slot != noSlot
	if c := l.scan.data[i]; c != '{' && c != '[' {
		if isRead {
			l.fills[shape.slot] = fill{source: fromScalar, first: l.step(i, captureScalar)}
		} else {
			l.step(i, skipScalar)
		}
		l.done, _ = rawjson.Skip(l.scan.data, i)
		if l.done-i <= math.MaxUint8 {
			l.width = byte(l.done - i)
		}
		return l.done
	}
	if !isRead {
		return l.compound(i, shape)
	}
	first := l.step(i, capturePlace)
	end = l.compound(i, shape)
	if end != failed {
		l.fills[shape.slot] = fill{fromCompound, first, l.step(end, capturePlace)}
	}
	return end
}

func (l *learner) compound(start int, shape *Shape) (end int) {
	data := l.scan.data
	if data[start] == '[' && shape != nil && len(shape.below) > 0 { // only the scanner gives a MemberOfArray
		return failed
	}
	i := l.scan.space(start + 1)
	for data[i] != '}' && data[i] != ']' {
		var field *Shape
		if data[start] == '{' {
			name, nameEnd := l.scan.text(i)
			i = rawjson.SkipColon(data, nameEnd)
			if shape != nil {
				field = shape.find(name)
			}
		}
		if field != nil {
			for _, slot := range field.below { // of duplicate keys the last wins
				l.fills[slot] = fill{source: fromNoMember}
			}
		}
		i = l.value(i, field)
		if i == failed {
			return failed
		}
		i = rawjson.SkipComma(data, i)
	}
	return i + 1
}
