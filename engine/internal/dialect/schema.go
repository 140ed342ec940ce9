package dialect

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/syntax"
)

// sources returns the entries of FROM.
func (r *rule) sources() []*syntax.Source {
	all := []*syntax.Source{&r.From}
	for i := range r.Joins {
		all = append(all, &r.Joins[i].Source)
	}
	return all
}

// typeSources gives the rows of each source the types that eKuiper's decoders give them.
func (r *rule) typeSources() {
	for _, source := range r.sources() {
		d := source.Declaration
		kind, format := strings.ToLower(d.Option("TYPE").Value), strings.ToLower(d.Option("FORMAT").Value)
		// These hand over values that have types of their own, and no JSON.
		isTyped := kind == "sql" || kind == "edgex" || format == "protobuf"
		isJSON := !isTyped && kind != "memory" && kind != "simulator" && (format == "" || format == "json")
		source.Typing = &syntax.Typing{Floats: !isTyped && !r.keepsWholeNumbers && !keepsWholeNumbers(d)}
		if d == nil || len(d.Fields) == 0 || d.Option("SCHEMAID").Value != "" {
			continue
		}
		source.Typing.Fields = d.Fields
		if d.IsTable { // one row of the wrong type must not keep a whole table from loading
			continue
		}
		source.Typing.Validates = d.Option("STRICT_VALIDATION").Value == "true"
		source.Typing.Checks = isJSON || source.Typing.Validates
		if source.Typing.Validates {
			source.Typing.TimeFormat = timeLayout(d.Option("TIMESTAMP_FORMAT").Value)
		}
	}
}

func keepsWholeNumbers(d *syntax.Declaration) bool {
	var extra struct {
		UseInt64ForWholeNumber bool `json:"useInt64ForWholeNumber"`
	}
	_ = json.Unmarshal([]byte(d.Option("EXTRA").Value), &extra) // any other text leaves it false
	return extra.UseInt64ForWholeNumber
}

// hasSchema reports whether every source declares its fields.
func (r *rule) hasSchema() bool {
	return !slices.ContainsFunc(r.sources(), func(source *syntax.Source) bool { return source.Typing.Fields == nil })
}

// declares reports whether any source declares a field of that name.
func (r *rule) declares(name string) bool { return len(r.declaring(name)) > 0 }

func (r *rule) declaring(name string) []*syntax.Source {
	return slices.DeleteFunc(r.sources(), func(source *syntax.Source) bool { return syntax.FieldNamed(source.Typing.Fields, name) == nil })
}

// sourceNamed returns the source with that alias or, failing that, with that name. It is nil if there is none.
func (r *rule) sourceNamed(name string) *syntax.Source {
	sources := r.sources()
	at := slices.IndexFunc(sources, func(source *syntax.Source) bool { return source.Alias == name })
	if at < 0 {
		at = slices.IndexFunc(sources, func(source *syntax.Source) bool { return source.Name == name })
	}
	if at < 0 {
		return nil
	}
	return sources[at]
}

// qualifier returns the source that a path into the row names before a dot, or nil.
func (r *rule) qualifier(path *syntax.Path) *syntax.Source {
	if len(path.Steps) < 2 {
		return nil
	}
	if _, isStar := path.Steps[1].Index.(*syntax.Star); path.Steps[1].Index != nil && !isStar {
		return nil
	}
	return r.sourceNamed(path.Steps[0].Name)
}

// origin returns the source that a path into the row reads, as far as that is known, and the steps from its field on.
func (r *rule) origin(path *syntax.Path) (*syntax.Source, []syntax.Step) {
	if source := r.qualifier(path); source != nil {
		return source, path.Steps[1:]
	}
	if declaring := r.declaring(path.Steps[0].Name); len(declaring) > 0 {
		return declaring[0], path.Steps
	}
	return &r.From, path.Steps
}

// declaredType returns the type that a declaration gives to e, or nil if e is no path or has none.
func (r *rule) declaredType(e syntax.Expr) *syntax.DeclaredType {
	path, isPath := e.(*syntax.Path)
	if !isPath || path.Base != nil || len(path.Steps) == 0 {
		return nil
	}
	source, steps := r.origin(path)
	t := &syntax.DeclaredType{Fields: source.Typing.Fields}
	for i := 0; i < len(steps) && t != nil; i++ {
		name, isKey := steps[i].Key()
		_, isSlice := steps[i].Index.(*syntax.Slice)
		switch field := syntax.FieldNamed(t.Fields, name); {
		case isKey && field != nil:
			t = &field.Type
		case isKey:
			t = nil
		case !isSlice:
			t = t.Element
		}
	}
	return t
}

// checkDeclared refuses a field that the declarations rule out, and one that several of them have.
func (r *rule) checkDeclared(path *syntax.Path) {
	source, steps := r.origin(path)
	name := steps[0].Name
	if _, isMeta := syntax.MetaKey(name); isMeta || !r.hasSchema() {
		return
	}
	candidates := []*syntax.Source{source}
	if len(steps) == len(path.Steps) {
		candidates = r.sources()
		if declaring := r.declaring(name); len(declaring) > 1 {
			syntax.RefuseWithHint(steps[0].Span, "write "+declaring[0].Alias+"."+name+" or "+declaring[1].Alias+"."+name, "two sources have a field %s", name)
		}
	}
	if syntax.FieldNamed(source.Typing.Fields, name) != nil {
		return
	}
	var known []string
	for _, candidate := range candidates {
		for _, field := range candidate.Typing.Fields {
			known = append(known, field.Name)
		}
	}
	syntax.RefuseWithHint(steps[0].Span, syntax.DidYouMean(name, known), "unknown field %s: it is not declared", name)
}
