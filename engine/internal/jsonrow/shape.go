package jsonrow

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
)

const noSlot = -1

// Shape is the tree of field paths that a query reads, each bound to a slot.
type Shape struct {
	slot    int
	below   []int // the slots of all descendants
	names   []string
	fields  []*Shape
	byName  map[string]*Shape // once there are too many names to list
	lengths uint64            // a bit for each name's length, which rules most keys out at once
	typing  *typing           // nil without a schema
}

// NewShape returns a shape that reads nothing.
func NewShape() *Shape { return &Shape{slot: noSlot} }

// Slots returns how many slots a row needs.
func (s *Shape) Slots() int {
	if s.slot == noSlot {
		return len(s.below)
	}
	return len(s.below) + 1
}

// Fields returns the top-level names that are read.
func (s *Shape) Fields() []string { return slices.Clone(s.names) }

// ReadsWholeRow reports whether the empty path has a slot.
func (s *Shape) ReadsWholeRow() bool { return s.slot != noSlot }

// Slot returns the slot that will hold the field at path. The empty path is the whole row.
func (s *Shape) Slot(path ...string) int { return s.bind(path, s.Slots()) }

// SlotOf returns the slot that Slot gave one of Fields.
func (s *Shape) SlotOf(field string) int { return s.find(field).slot }

// Field returns the part of the shape under a top-level name, or nil if that is not read.
func (s *Shape) Field(name string) *Shape { return s.find(name) }

// SetScalar stores the value of a Field that is neither an array nor an object.
func (s *Shape) SetScalar(slots []value.Value, v value.Value) {
	for _, slot := range s.below {
		slots[slot] = value.NoMember
	}
	if s.slot != noSlot {
		slots[s.slot] = v
	}
}

func (s *Shape) bind(path []string, fresh int) int {
	if len(path) == 0 {
		if s.slot == noSlot {
			s.slot = fresh
		}
		return s.slot
	}
	field := s.find(path[0])
	if field == nil {
		field = NewShape()
		s.add(path[0], field)
	}
	slot := field.bind(path[1:], fresh)
	if slot == fresh {
		s.below = append(s.below, slot)
	}
	return slot
}

const fewEnoughToList = 12

func (s *Shape) add(name string, field *Shape) {
	s.names, s.fields = append(s.names, name), append(s.fields, field)
	s.lengths |= 1 << (len(name) & 63)
	if len(s.names) <= fewEnoughToList {
		return
	}
	if s.byName == nil {
		s.byName = map[string]*Shape{}
	}
	for i := len(s.byName); i < len(s.names); i++ {
		s.byName[s.names[i]] = s.fields[i]
	}
}

func (s *Shape) find(name string) *Shape {
	if s.lengths&(1<<(len(name)&63)) == 0 {
		return nil
	}
	if len(s.names) > fewEnoughToList {
		return s.byName[name]
	}
	for i, candidate := range s.names {
		if candidate == name {
			return s.fields[i]
		}
	}
	return nil
}

// Decode validates one JSON object and fills slots, which then borrow from row and arena.
func (s *Shape) Decode(row []byte, slots []value.Value, arena *value.Arena) error {
	return s.decode(&scanner{data: row, arena: arena}, slots)
}

func (s *Shape) decode(scan *scanner, slots []value.Value) error {
	if len(scan.data) > value.MaxBytes {
		return ErrTooLarge
	}
	clear(slots)
	start := scan.space(0)
	if scan.at(start) != '{' {
		return notAnObject(scan, start)
	}
	end := scan.object(start, 0, s, slots)
	if err := scan.finish(end); err != nil {
		return err
	}
	if s.slot != noSlot {
		slots[s.slot] = value.Object(value.View(scan.data[start:end]))
	}
	return s.ApplySchema(slots, scan.arena)
}

// ApplySchema converts the slots of a row that has been decoded, if the shape has a schema.
func (s *Shape) ApplySchema(slots []value.Value, arena *value.Arena) error {
	if s.typing == nil {
		return nil
	}
	return s.typing.apply(slots, arena)
}

func notAnObject(scan *scanner, start int) error {
	if start == len(scan.data) {
		return errors.New("the row is empty")
	}
	v, end := scan.value(start, 0)
	if err := scan.finish(end); err != nil {
		return err
	}
	return fmt.Errorf("a row must be a JSON object, not %s", v.Kind())
}

// DecodeMap fills slots from a row of Go values.
func (s *Shape) DecodeMap(row map[string]any, slots []value.Value, arena *value.Arena) error {
	if s.slot == noSlot && s.fillPlain(row, slots) {
		return s.ApplySchema(slots, arena)
	}
	clear(slots)
	var err error
	if s.slot != noSlot {
		err = s.fill(row, slots, arena)
	} else {
		err = s.fillFields(row, slots, arena)
	}
	if err != nil {
		return err
	}
	return s.ApplySchema(slots, arena)
}

// fillPlain fills every slot and reports true, unless a path has several names or a value needs converting.
func (s *Shape) fillPlain(row map[string]any, slots []value.Value) bool {
	for i, name := range s.names {
		field := s.fields[i]
		if len(field.below) > 0 {
			return false
		}
		native, found := row[name]
		v, isPlain := plainFromGo(native)
		if !isPlain {
			return false
		}
		if found && v.IsNull() {
			v = value.StatedNull
		}
		slots[field.slot] = v
	}
	return true
}

func (s *Shape) fill(native any, slots []value.Value, arena *value.Arena) error {
	object, isMap := native.(map[string]any)
	if s.slot != noSlot || !isMap {
		v, err := FromGo(native, arena)
		if err != nil {
			return err
		}
		if v.Size() > value.MaxBytes {
			return ErrTooLarge
		}
		s.set(slots, v)
		for i := 0; v.Kind() == value.KindArray && i < len(s.below); i++ {
			slots[s.below[i]] = value.MemberOfArray
		}
		if !isMap && len(s.below) > 0 && v.Kind() == value.KindObject {
			scan := scanner{data: value.Bytes(v.Text()), arena: arena}
			scan.object(0, trusted, s, slots)
		}
	}
	if !isMap {
		return nil
	}
	return s.fillFields(object, slots, arena)
}

func (s *Shape) fillFields(object map[string]any, slots []value.Value, arena *value.Arena) error {
	for i, name := range s.names {
		native, found := object[name]
		if !found {
			continue
		}
		field := s.fields[i]
		for _, slot := range field.below {
			slots[slot] = value.NoMember
		}
		if v, isPlain := plainFromGo(native); isPlain {
			field.set(slots, v)
		} else if err := field.fill(native, slots, arena); err != nil {
			return fmt.Errorf("field %s: %w", name, err)
		}
	}
	return nil
}

// set stores a Go value of a field that the row has.
func (s *Shape) set(slots []value.Value, v value.Value) {
	switch {
	case s.slot == noSlot:
	case v.IsMissing():
		slots[s.slot] = value.StatedNull
	default:
		slots[s.slot] = v
	}
}

// Parse validates any JSON text and returns its value.
func Parse(text string, arena *value.Arena) (value.Value, error) {
	scan := scanner{data: value.Bytes(text), arena: arena}
	v, end := scan.value(scan.space(0), 0)
	return v, scan.finish(end)
}

// Paths yields each path that has a slot, with dots between its names.
func (s *Shape) Paths() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) { s.yieldPaths("", yield) }
}

func (s *Shape) yieldPaths(prefix string, yield func(string, int) bool) bool {
	for _, name := range s.names {
		field := s.find(name)
		if field.slot != noSlot && !yield(prefix+name, field.slot) || !field.yieldPaths(prefix+name+".", yield) {
			return false
		}
	}
	return true
}
