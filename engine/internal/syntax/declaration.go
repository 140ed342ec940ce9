package syntax

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// Declaration is one of eKuiper's statements about a stream or a table.
type Declaration struct {
	// Span is that of the name.
	Span
	// Verb is CREATE, SHOW, DESCRIBE, EXPLAIN or DROP. Only CREATE has fields and options, and SHOW has no name.
	Verb    string
	IsTable bool
	Name    string
	// Fields is empty for a stream that is schemaless.
	Fields []DeclaredField
	// Options holds the last of each name.
	Options []Option
}

// DeclaredField is a field of a declaration or of a STRUCT.
type DeclaredField struct {
	Name string
	Type DeclaredType
	// Default is NULL where there is none.
	Default value.Value
}

// DeclaredType is a type in a declaration.
type DeclaredType struct {
	// Name is in lower case.
	Name string
	// Element is that of an array, and Fields are those of a struct.
	Element *DeclaredType
	Fields  []DeclaredField
}

var declaredTypes = strings.Fields("BIGINT FLOAT STRING DATETIME BOOLEAN BYTEA ARRAY STRUCT")

var declarationOptions = strings.Fields(`DATASOURCE FORMAT KEY CONF_KEY SHARED STRICT_VALIDATION TYPE TIMESTAMP TIMESTAMP_FORMAT
	RETAIN_SIZE SCHEMAID EXTRA VERSION TEMP KIND DELIMITER ROWKIND_FIELD`)

var declarationFormats = strings.Fields("json binary delimited urlencoded protobuf custom")

// Option returns the option of a name in upper case. Its Value is empty if it is not set. d may be nil.
func (d *Declaration) Option(name string) Option {
	if d == nil {
		return Option{}
	}
	if at := slices.IndexFunc(d.Options, func(o Option) bool { return o.Name == name }); at >= 0 {
		return d.Options[at]
	}
	return Option{}
}

// ParseDeclaration returns the one statement that sql holds. It stops at the first fault through Refuse.
func ParseDeclaration(sql string) *Declaration {
	checkText(sql)
	p := newParser(sql, 0, EKuiper)
	d := p.declaration()
	p.accept(";")
	if p.token.kind != tokenEnd {
		p.unexpectedWithHint("the end of the statement", "")
	}
	return d
}

func (p *parser) declaration() *Declaration {
	if !p.token.is("CREATE", "SHOW", "DESCRIBE", "EXPLAIN", "DROP") {
		p.unexpectedWithHint("CREATE, SHOW, DESCRIBE, EXPLAIN or DROP", "")
	}
	d := &Declaration{Verb: strings.ToUpper(p.next().text), IsTable: p.token.is("TABLE", "TABLES")}
	if d.Verb == "SHOW" {
		if !p.accept("STREAMS", "TABLES") {
			p.unexpectedWithHint("STREAMS or TABLES", "")
		}
		return d
	}
	if !p.accept("STREAM", "TABLE") {
		p.unexpectedWithHint("STREAM or TABLE", "")
	}
	d.Span = p.token.Span
	d.Name = p.name("a name")
	if d.Verb == "CREATE" {
		d.Fields = p.declaredFields()
		p.expect("WITH")
		p.declarationOptions(d)
		d.check()
	}
	return d
}

func (p *parser) declaredFields() (fields []DeclaredField) {
	p.deeper()
	p.expect("(")
	places := map[string]int{}
	for !p.accept(")") {
		field := DeclaredField{Name: p.name("a field's name")}
		field.Type = p.declaredType()
		if p.accept("DEFAULT") {
			field.Default = p.defaultValue(field.Type.Name)
		}
		if at, repeated := places[field.Name]; repeated {
			fields[at] = field
		} else {
			places[field.Name], fields = len(fields), append(fields, field)
		}
		if !p.accept(",") && !p.token.is(")") {
			p.unexpectedWithHint("a comma or )", "")
		}
	}
	p.depth--
	return fields
}

func (p *parser) declaredType() DeclaredType {
	if !p.token.is(declaredTypes...) {
		p.unexpectedWithHint("a type", "use one of "+strings.Join(declaredTypes, ", "))
	}
	t := DeclaredType{Name: strings.ToLower(p.next().text)}
	switch t.Name {
	case "array":
		p.deeper()
		p.expect("(")
		element := p.declaredType()
		t.Element = &element
		p.expect(")")
		p.depth--
	case "struct":
		t.Fields = p.declaredFields()
	}
	return t
}

// defaultValue reads the constant after DEFAULT. Whether it is in quotes or not, it is converted to the field's type.
func (p *parser) defaultValue(typeName string) value.Value {
	start, sign := p.token.Start, ""
	if p.token.is("-") && p.peek().kind == tokenNumber {
		sign = p.next().text
	}
	if p.token.kind != tokenNumber && p.token.kind != tokenString && !p.token.is("TRUE", "FALSE") {
		p.unexpectedWithHint("a constant", "")
	}
	text := sign + p.next().text
	switch typeName {
	case "string":
		return value.Text(text)
	case "bigint":
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return value.Int(n)
		}
	case "float":
		if n, isNumber := value.ParseNumber(text); isNumber {
			return n
		}
	case "boolean":
		if truth, err := strconv.ParseBool(strings.ToLower(text)); err == nil {
			return value.Bool(truth)
		}
	default:
		Refuse(p.since(start), "a field of type %s can have no DEFAULT", strings.ToUpper(typeName))
	}
	Refuse(p.since(start), "%.40q is no %s", text, strings.ToUpper(typeName))
	return value.Null
}

// declarationOptions reads the list after WITH, in which commas are optional.
func (p *parser) declarationOptions(d *Declaration) {
	p.expect("(")
	for !p.accept(")") {
		if p.accept(",") {
			continue
		}
		if !p.token.is(declarationOptions...) {
			p.unexpectedWithHint("an option or )", "use one of "+strings.Join(declarationOptions, ", "))
		}
		option := Option{Span: p.token.Span, Name: strings.ToUpper(p.token.text)}
		p.next()
		p.expect("=")
		if p.token.kind != tokenString && !p.token.is("TRUE", "FALSE") {
			p.unexpectedWithHint("the option's value in double quotes", "")
		}
		option.Value, option.ValueAt = p.token.text, p.token.Span
		p.next()
		option.normalize()
		d.Options = append(slices.DeleteFunc(d.Options, func(o Option) bool { return o.Name == option.Name }), option)
	}
}

// normalize checks the value of a declaration's option, and puts those that ignore case in lower case.
func (o *Option) normalize() {
	switch o.Name {
	case "STRICT_VALIDATION", "SHARED", "TEMP":
		o.Value = strings.ToLower(o.Value)
		if o.Value != "true" && o.Value != "false" {
			Refuse(o.ValueAt, "%s must be true or false", o.Name)
		}
	case "KIND", "VERSION":
		o.Value = strings.ToLower(o.Value)
	case "RETAIN_SIZE":
		if _, err := strconv.Atoi(o.Value); err != nil {
			Refuse(o.ValueAt, "RETAIN_SIZE must be a whole number")
		}
	case "EXTRA":
		if !json.Valid([]byte(o.Value)) {
			Refuse(o.ValueAt, "EXTRA must be JSON")
		}
	}
}

func (d *Declaration) check() {
	format := d.Option("FORMAT")
	switch name := strings.ToLower(format.Value); {
	case name != "" && !slices.Contains(declarationFormats, name):
		RefuseWithHint(format.ValueAt, "use one of "+strings.Join(declarationFormats, ", "), "there is no FORMAT %.40q", format.Value)
	case name == "binary" && d.IsTable:
		Refuse(format.ValueAt, "a table cannot have the format binary")
	case name == "binary" && (len(d.Fields) > 1 || len(d.Fields) == 1 && d.Fields[0].Type.Name != "bytea"):
		Refuse(format.ValueAt, "a stream of the format binary can have only one field, of type BYTEA")
	}
	if d.Option("KIND").Value == "lookup" && d.Option("TYPE").Value == "memory" && d.Option("KEY").Value == "" {
		Refuse(d.Span, "a lookup table in memory needs the option KEY")
	}
}
