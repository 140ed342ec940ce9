package analytic

import (
	"bytes"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
)

// The rules here remember values in their key form, in which those of one group are equal.

func changedColumn(ignoreNull, fromNull bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		x := in.args[0]
		if x.IsNull() && (ignoreNull || fromNull && len(memory) == 0) {
			return value.Absent, append(next, memory...)
		}
		next = in.env.Keyer.Append(next, x)
		if bytes.Equal(next, memory) {
			return value.Absent, next
		}
		if x.IsNull() {
			return value.Null, next // even if it was absent
		}
		return x, next
	}
}

func hadChanged(ignoreNull bool, isRow []bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		changed, f := len(memory) == 0, &in.fields
		for i, x := range in.args {
			var before, now []byte
			before, memory = state.NextBytes(memory)
			switch {
			case isRow[i]:
				f.compare(in, x, before, ignoreNull, false)
				now = f.memory
			case ignoreNull && x.IsNull():
				now = before
			default:
				f.key = in.env.Keyer.Append(value.Recycle(f.key), x)
				now = f.key
			}
			changed, next = changed || !bytes.Equal(before, now), state.AppendBytes(next, now)
		}
		return value.Bool(changed), next
	}
}

func changedFields(prefix string, ignoreNull, fromNull bool) rule {
	return func(in *input, memory, next []byte) (value.Value, []byte) {
		f, arena := &in.fields, &in.env.Arena
		f.compare(in, in.args[0], memory, ignoreNull, true)
		slices.SortFunc(f.all, func(a, b field) int { return a.position - b.position })
		mark, out := arena.Mark(), append(arena.Buf, '{')
		for _, member := range f.all {
			if member.changed && (!fromNull || member.wasKnown || !member.value.IsNull()) {
				f.key = append(append(f.key[:0], prefix...), member.name...)
				out = append(in.env.JSON.Append(append(jsonrow.AppendText(out, value.View(f.key)), ':'), member.value), ',')
			}
		}
		arena.Buf = jsonrow.CloseList(out, '}')
		return value.Object(arena.Since(mark)), append(next, f.memory...)
	}
}

type field struct {
	name              string
	value             value.Value
	position          int
	changed, wasKnown bool
}

// fields is the scratch space for comparing whole rows.
type fields struct {
	all         []field
	memory, key []byte
}

// read sets all to the members of a row, in order of name.
func (f *fields) read(row value.Value, arena *value.Arena) {
	f.all = value.Recycle(f.all)
	if row.Kind() != value.KindObject {
		return
	}
	for c := jsonrow.Open(row, arena); c.More(); {
		f.all = append(f.all, field{name: c.Name(), value: c.Value(), position: len(f.all)})
	}
	slices.SortFunc(f.all, func(a, b field) int {
		if a.name == b.name {
			return b.position - a.position // the last wins
		}
		return strings.Compare(a.name, b.name)
	})
	f.all = slices.CompactFunc(f.all, func(a, b field) bool { return a.name == b.name })
}

// compare reads a row, marks the fields that differ from those remembered
// before, and sets memory: each name and key, in order of name. keepMissing remembers the fields that the row lacks.
func (f *fields) compare(in *input, row value.Value, before []byte, ignoreNull, keepMissing bool) {
	f.read(row, &in.env.Arena)
	f.memory = value.Recycle(f.memory)
	for i := range f.all {
		member := &f.all[i]
		var known []byte
		for len(before) > 0 && known == nil {
			name, rest := state.NextBytes(before)
			if value.View(name) > member.name {
				break
			}
			key, rest := state.NextBytes(rest)
			before = rest
			if value.View(name) == member.name {
				known = key
			} else if keepMissing {
				f.put(name, key)
			}
		}
		if !ignoreNull || !member.value.IsNull() {
			f.key = in.env.Keyer.Append(value.Recycle(f.key), member.value)
			member.changed, member.wasKnown, known = !bytes.Equal(f.key, known), known != nil, f.key
		}
		if known != nil {
			f.put(value.Bytes(member.name), known)
		}
	}
	if keepMissing {
		f.memory = append(f.memory, before...)
	}
}

func (f *fields) put(name, key []byte) {
	f.memory = state.AppendBytes(state.AppendBytes(f.memory, name), key)
}
