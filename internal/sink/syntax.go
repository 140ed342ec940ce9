package sink

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirsql/weir/internal/gotemplate"
	"github.com/weirsql/weir/internal/verbatim"
)

// Syntax is the keys that say how a topic, a path or a URL reads a row.
type Syntax struct {
	Templates     string            `json:"templates" label:"Templates" desc:"How a topic, a path or a URL reads a row: fields for ${msg.field}, or go for {{.field}}" component:"{\"type\":\"select\",\"options\":[{\"label\":\"fields\",\"value\":\"fields\"},{\"label\":\"go\",\"value\":\"go\"}]}"`
	TemplateProps map[string]string `json:"templateProps" label:"Template values" desc:"What the function prop gives in a Go template, by name"`
}

func (s Syntax) isGo() bool { return s.Templates == "go" }

func (s Syntax) check() error {
	if s.Templates != "" && s.Templates != "fields" && !s.isGo() {
		return fmt.Errorf("templates is %q, and must be fields or go", s.Templates)
	}
	return nil
}

// Template reads the value of a key that is tagged template:"true". A Go template with actions
// has one field, which stands for all between the fixed text at its start and that at its end.
func (s Syntax) Template(key, text string) (*Template, error) {
	if !s.isGo() {
		return ParseTemplate(key, text)
	}
	program, err := gotemplate.Parse(key, verbatim.Restore(text), s.TemplateProps)
	if err != nil {
		return nil, err
	}
	start, end, hasAction := program.Ends()
	if !hasAction {
		return &Template{key: key, Literals: []string{start}}, nil
	}
	return &Template{key: key, Literals: []string{start, end}, Fields: []Field{{Name: "…"}}, program: program}, nil
}

// IsGo reports whether the template has actions of Go's. What those print may have several levels, as a/b has in a topic.
func (t *Template) IsGo() bool { return t.program != nil }

// expansion is what a template has given.
type expansion struct {
	template *Template
	text     string
	err      error
}

// Run is Expand for a template that IsGo. It reads the row, or its whole item, as that was before it was shaped.
func (t *Template) Run(row *Row, escape gotemplate.Escaper) (string, error) {
	item := row.Item
	if item == nil {
		text, err := t.program.Append(nil, t.with(gotemplate.Decode(row.JSON)), escape)
		return string(text), err
	}
	for _, known := range item.expansions {
		if known.template == t {
			return known.text, known.err
		}
	}
	text, err := t.program.Append(nil, t.with(item.data()), escape)
	known := expansion{t, string(text), err}
	item.expansions = append(item.expansions, known)
	return known.text, known.err
}

// with lays the template's own fields over a row's. They take the place of a list of rows.
func (t *Template) with(data any) any {
	if t.own == nil {
		return data
	}
	fields, isRow := data.(map[string]any)
	if !isRow {
		fields = map[string]any{}
	}
	maps.Copy(fields, t.own)
	return fields
}

// Unescaped is the escape function for a place where no byte means anything.
func Unescaped(_ int, text string) string { return text }

// Pairs are names with a template each, as headers are.
type Pairs struct {
	// Names are in order.
	Names     []string
	Templates []*Template
	// fixed has the values if none reads the row.
	fixed []string
}

// Pairs reads the value of a key that is an object of templates.
func (s Syntax) Pairs(key string, texts map[string]string) (*Pairs, error) {
	p := new(Pairs)
	isFixed := true
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		t, err := s.Template(key+"."+name, texts[name])
		if err != nil {
			return nil, err
		}
		p.Names, p.Templates, p.fixed = append(p.Names, verbatim.Restore(name)), append(p.Templates, t), append(p.fixed, t.Literals[0])
		isFixed = isFixed && len(t.Fields) == 0
	}
	if !isFixed {
		p.fixed = nil
	}
	return p, nil
}

// Give lets the Go templates read more fields than a row's, such as a token.
func (p *Pairs) Give(fields map[string]any) {
	for _, t := range p.Templates {
		t.own = fields
	}
}

// Values returns the text for each of the names, unescaped. It must only be read.
func (p *Pairs) Values(row *Row) (values []string, _ error) {
	if p.fixed != nil {
		return p.fixed, nil
	}
	for _, t := range p.Templates {
		value, err := t.Expand(row, Unescaped)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
