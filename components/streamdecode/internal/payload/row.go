package payload

import "iter"

// Row is an object that is being put together. Its fields keep the order in which they were first set.
type Row struct {
	names   []string
	values  map[string]Value
	tooWide bool
}

// Set adds or replaces a field. The value is borrowed.
func (r *Row) Set(name string, value Value) {
	if !r.Has(name) {
		if len(r.names) == MaxFields {
			r.tooWide = true
			return
		}
		r.names = append(r.names, name)
	}
	if r.values == nil {
		r.values = map[string]Value{}
	}
	r.values[name] = value
}

// SetAll sets each member of an object.
func (r *Row) SetAll(object Value) {
	for name, value := range object.Members() {
		r.Set(name, value)
	}
}

// Get returns nil for a field that is not set.
func (r *Row) Get(name string) Value { return r.values[name] }

// Has is true of a field that is set, even to nil.
func (r *Row) Has(name string) bool {
	_, exists := r.values[name]
	return exists
}

// Len counts the fields.
func (r *Row) Len() int { return len(r.names) }

// Fields yields the fields in order.
func (r *Row) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, name := range r.names {
			if !yield(name, r.values[name]) {
				return
			}
		}
	}
}

// Err is ErrTooWide if a field was left out.
func (r *Row) Err() error {
	if r.tooWide {
		return ErrTooWide
	}
	return nil
}

// Value returns the row as an object.
func (r *Row) Value() (Value, error) {
	var w Writer
	w.Fail(r.Err())
	w.Open('{')
	for name, value := range r.Fields() {
		w.Name(name)
		w.Raw(value)
	}
	w.Close('}')
	return w.Value()
}
