package jsonrow

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/engine/internal/value"
)

// TypeKind is what a declared field holds.
type TypeKind uint8

// The kinds. Bytes are text in base64, and a Datetime is a number of milliseconds or text.
const (
	Bigint TypeKind = iota
	Float
	String
	Boolean
	Datetime
	Bytes
	Array
	Struct
)

var typeNames = []string{"BIGINT", "FLOAT", "STRING", "BOOLEAN", "DATETIME", "BYTEA", "ARRAY", "STRUCT"}

func (k TypeKind) String() string { return typeNames[k] }

// KindNamed returns the kind of a name in upper case.
func KindNamed(name string) TypeKind { return TypeKind(slices.Index(typeNames, name)) }

// Type is that of a declared field.
type Type struct {
	Kind TypeKind
	// Element is that of an array.
	Element *Type
	// Default is the value of a field that a row lacks under Schema.Validates, or NULL.
	Default value.Value

	fields map[string]*Type
	// key is its name in the struct that holds it, as JSON with a colon.
	key string
}

// AddField adds a field to a struct. One that has none takes any.
func (t *Type) AddField(name string, field *Type) {
	if t.fields == nil {
		t.fields = map[string]*Type{}
	}
	t.fields[name], field.key = field, string(AppendText(nil, name))+":"
}

// Schema gives types to the values that a Shape decodes.
type Schema struct {
	// Row is a struct.
	Row *Type
	// Floats makes a float of each number that has no declared type.
	Floats bool
	// Checks refuses a row that has a value of the wrong type, and hides the fields that are not declared.
	Checks bool
	// Validates also refuses a row that lacks a field with no default, and makes a timestamp of a Datetime, by Calendar.
	Validates bool
	Calendar  value.Calendar
}

// typing is a Schema applied to the slots of one Shape.
type typing struct {
	Schema
	// floats and hidden are the slots that have no declared type.
	floats, hidden []int
	declared       []typedSlot
}

type typedSlot struct {
	*Type
	slot int
	path string
	// kept is the kind of value that needs no conversion, or KindNull.
	kept value.Kind
}

var keptKinds = map[TypeKind]value.Kind{Bigint: value.KindInt, Float: value.KindFloat, String: value.KindText, Boolean: value.KindBool, Bytes: value.KindText}

// SetSchema makes the shape convert what it decodes. The shape must have all its slots.
func (s *Shape) SetSchema(schema Schema) {
	s.typing = &typing{Schema: schema}
	s.typing.add(s, schema.Row, "")
}

// add takes a nil type for a field that is not declared.
func (t *typing) add(s *Shape, declared *Type, path string) {
	switch isOpen := declared == nil || declared.Kind == Struct && declared.fields == nil; {
	case s.slot == noSlot:
	case !isOpen:
		t.declared = append(t.declared, typedSlot{declared, s.slot, path, keptKinds[declared.Kind]})
	case t.Floats:
		t.floats = append(t.floats, s.slot)
	}
	if path != "" {
		path += "."
	}
	for i, name := range s.names {
		field := s.fields[i]
		switch {
		case declared == nil || declared.fields == nil:
			t.add(field, nil, "")
		case declared.fields[name] != nil || !t.Checks:
			t.add(field, declared.fields[name], path+name)
		case field.slot != noSlot:
			t.hidden = append(append(t.hidden, field.slot), field.below...)
		default:
			t.hidden = append(t.hidden, field.below...)
		}
	}
}

func (t *typing) apply(slots []value.Value, arena *value.Arena) error {
	for _, slot := range t.floats {
		if slots[slot].Kind() == value.KindInt {
			slots[slot] = arena.AsFloat(slots[slot])
		}
	}
	for _, slot := range t.hidden {
		slots[slot] = value.Null
	}
	for i := range t.declared {
		d := &t.declared[i]
		v := slots[d.slot]
		if v.Kind() == d.kept && !v.IsNull() {
			continue
		}
		converted, err := t.convert(v, d.Type, arena)
		switch {
		case err != nil && d.path == "":
			return err
		case err != nil:
			return fmt.Errorf("field %s: %w", d.path, err)
		}
		slots[d.slot] = converted
	}
	return nil
}

func (t *typing) convert(v value.Value, to *Type, arena *value.Arena) (value.Value, error) {
	switch {
	case v.IsNull() && t.Validates && !v.IsFound():
		if to.Default.IsNull() {
			return v, errMissingField
		}
		return to.Default, nil
	case v.IsNull() || v.IsCompound() && !t.Checks:
		return v, nil
	case v.Kind() == value.KindArray && to.Kind == Array:
		mark := arena.Mark()
		err := t.appendArray(v, to, arena)
		return value.Array(arena.Since(mark)), err
	case v.Kind() == value.KindObject && to.Kind == Struct:
		mark := arena.Mark()
		err := t.appendStruct(v, to, arena)
		return value.Object(arena.Since(mark)), err
	}
	converted, fits := t.convertScalar(v, to.Kind, arena)
	switch {
	case fits:
		return converted, nil
	case t.Checks:
		return v, fmt.Errorf("%s is no %s", v.Describe(), to.Kind)
	default:
		return v, nil
	}
}

var errMissingField = errors.New("the row lacks it, and it has no DEFAULT")

func (t *typing) convertScalar(v value.Value, to TypeKind, arena *value.Arena) (converted value.Value, fits bool) {
	isText := v.Kind() == value.KindText
	switch {
	case to == Bigint && t.Validates && !t.Floats && v.Kind() == value.KindFloat: // from a source that marks its floats
		whole := value.Int(int64(v.Float()))
		return whole, whole.Float() == v.Float()
	case to == Bigint:
		return v, v.Kind() == value.KindInt
	case to == Datetime && t.Validates:
		instant, err := t.Calendar.Timestamp(v, time.Millisecond)
		return instant, err == nil
	case to == Float || to == Datetime:
		return arena.AsFloat(v), v.IsNumber() || to == Datetime && (isText || v.Kind() == value.KindTime)
	case !t.Checks:
		return v, false
	case to == String && v.IsNumber():
		mark := arena.Mark()
		arena.Buf = v.AppendScalar(arena.Buf)
		return value.Text(arena.Since(mark)), true
	case to == Boolean && v.IsNumber():
		return value.Bool(v.Float() != 0), true
	case to == Boolean && isText:
		truth, err := strconv.ParseBool(v.Text())
		return value.Bool(truth), err == nil
	case to == Boolean:
		return v, v.Kind() == value.KindBool
	default:
		return v, isText && (to == String || to == Bytes)
	}
}

func (t *typing) appendArray(array value.Value, to *Type, arena *value.Arena) error {
	arena.Buf = append(arena.Buf, '[')
	for c := Open(array, arena); c.More(); {
		if err := t.appendNext(&c, to.Element, arena); err != nil {
			return err
		}
	}
	arena.Buf = CloseList(arena.Buf, ']')
	return nil
}

func (t *typing) appendStruct(object value.Value, to *Type, arena *value.Arena) error {
	if to.fields == nil {
		arena.Buf = append(arena.Buf, object.Text()...)
		return nil
	}
	arena.Buf = append(arena.Buf, '{')
	for c := Open(object, arena); c.More(); {
		mark := arena.Mark()
		field := to.fields[c.Name()]
		arena.Release(mark)
		if field == nil {
			c.Raw()
			continue
		}
		arena.Buf = append(arena.Buf, field.key...)
		if err := t.appendNext(&c, field, arena); err != nil {
			return fmt.Errorf("field %s %w", field.key, err)
		}
	}
	arena.Buf = CloseList(arena.Buf, '}')
	return nil
}

// appendNext appends the value under the cursor in its type, and a comma.
func (t *typing) appendNext(c *Cursor, to *Type, arena *value.Arena) error {
	mark, start := arena.Mark(), c.at
	v := c.Value()
	if v.IsNull() {
		arena.Buf = append(arena.Buf, "null,"...)
		return nil
	}
	converted, err := t.convert(v, to, arena)
	if err != nil {
		return err
	}
	switch kind := converted.Kind(); {
	case v.IsCompound(): // which convert has appended
	case kind == value.KindText && v.IsNumber():
		arena.Buf = append(v.AppendScalar(append(arena.Buf[:mark], '"')), '"')
	case kind == value.KindTime:
		arena.Buf = append(converted.AppendScalar(append(arena.Buf[:mark], '"')), '"')
	case kind == value.KindBool:
		arena.Buf = converted.AppendScalar(arena.Buf[:mark])
	default:
		arena.Buf = append(arena.Buf[:mark], c.scan.data[start:c.at]...)
	}
	arena.Buf = append(arena.Buf, ',')
	return nil
}
