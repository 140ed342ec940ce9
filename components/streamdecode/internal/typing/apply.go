package typing

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/streamsql/schema"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// Apply returns a row with its declared fields converted, and their defaults in place of null.
func (s *Schema) Apply(object payload.Value) (payload.Value, error) {
	if !object.IsObject() {
		return nil, errors.New("the row is not an object")
	}
	var row payload.Row
	row.SetAll(object)
	natives, err := s.convertFields(&row)
	if err != nil {
		return nil, err
	}
	if err := s.validator.Validate(natives); err != nil {
		return nil, firstFew(err)
	}
	return row.Value()
}

// convertFields returns the row as the validator takes it, to which a null field is a missing one.
func (s *Schema) convertFields(row *payload.Row) (map[string]any, error) {
	natives := make(map[string]any, len(s.fields))
	if s.validator.Strict {
		for name := range row.Fields() {
			natives[name] = nil
		}
	}
	for _, f := range s.fields {
		given := row.Get(f.Name)
		if given.IsNull() {
			delete(natives, f.Name)
			if f.fallback != nil {
				row.Set(f.Name, f.fallback)
			}
			continue
		}
		converted, native := convert(given, f.Type)
		if converted == nil {
			return nil, fmt.Errorf("schema %q: field %q expects %s, got %.40s", s.validator.Name, f.Name, f.typeName, []byte(given))
		}
		row.Set(f.Name, converted)
		natives[f.Name] = native
	}
	return natives, row.Err()
}

// firstFew keeps a row's many unknown fields from filling the log, and puts them in a stable order.
func firstFew(err error) error {
	const most = 5
	var all *schema.MultiError
	if !errors.As(err, &all) {
		return err
	}
	texts := make([]string, len(all.Errors))
	for i, each := range all.Errors {
		texts[i] = fmt.Sprintf("%.200s", each.Error())
	}
	slices.Sort(texts)
	if len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	return errors.New(strings.Join(texts, "; "))
}
