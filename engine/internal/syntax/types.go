package syntax

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// Family is a group of types that a cast converts to in the same way.
type Family uint8

// The families.
const (
	IntegerFamily Family = iota + 1
	FloatFamily
	DecimalFamily
	TextFamily
	// PaddedFamily is CHAR, whose text has exactly its size.
	PaddedFamily
	BooleanFamily
	TimestampFamily
)

// Unsized is the Size of a type that has none.
const Unsized = -1

// Type is what a cast converts to.
type Type struct {
	Family Family
	// Size counts the bits of an integer, the digits of a decimal, the characters of text, or the digits of a timestamp's fraction.
	Size int
	// Scale counts the digits of a decimal that follow the point.
	Scale int
}

var types = func() map[string]Type {
	all := map[string]Type{}
	for names, t := range map[string]Type{
		"int integer bigint int64 int8": {Family: IntegerFamily, Size: 64},
		"int32 int4":                    {Family: IntegerFamily, Size: 32},
		"smallint int2":                 {Family: IntegerFamily, Size: 16},
		"tinyint":                       {Family: IntegerFamily, Size: 8},
		"float float64 double real float4 float8": {Family: FloatFamily, Size: Unsized},
		"decimal numeric":                         {Family: DecimalFamily, Size: Unsized},
		"string text varchar":                     {Family: TextFamily, Size: Unsized},
		"char":                                    {Family: PaddedFamily, Size: 1},
		"bool boolean":                            {Family: BooleanFamily, Size: Unsized},
		"timestamp datetime timestamp_ltz timestamptz": {Family: TimestampFamily, Size: Unsized},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = t
		}
	}
	return all
}()

// sizeRanges holds the least and the greatest size of each family that takes one.
var sizeRanges = map[Family][2]int{
	DecimalFamily: {1, 38}, TextFamily: {1, 1<<31 - 1}, PaddedFamily: {1, 1 << 16}, TimestampFamily: {0, 9},
}

// ParseType reads the Type of a Cast, such as int or decimal(10,2), in any letter case.
func ParseType(text string) (Type, error) {
	name, sizes, isSized := strings.Cut(strings.ToLower(text), "(")
	t, known := types[name]
	switch {
	case !known:
		return Type{}, fmt.Errorf("%.40q is not a type: use INT, FLOAT, DECIMAL(p, s), STRING, BOOLEAN or TIMESTAMP", text)
	case isSized:
		return t.sized(strings.ToUpper(name), sizes)
	case name == "decimal":
		return Type{}, fmt.Errorf("databases disagree on the digits of a plain %s: write DECIMAL(10, 2), or FLOAT to keep them all", strings.ToUpper(name))
	default:
		return t, nil
	}
}

// sized reads what follows a type's opening parenthesis.
func (t Type) sized(name, text string) (Type, error) {
	limits, takesSize := sizeRanges[t.Family]
	if !takesSize {
		return Type{}, fmt.Errorf("%s takes no size", name)
	}
	text, isClosed := strings.CutSuffix(text, ")")
	size, scale, isScaled := strings.Cut(text, ",")
	var err error
	t.Size, err = strconv.Atoi(strings.TrimSpace(size))
	if err != nil || !isClosed || t.Size < limits[0] || t.Size > limits[1] || isScaled && t.Family != DecimalFamily {
		return Type{}, fmt.Errorf("the size of %s is a whole number from %d to %d", name, limits[0], limits[1])
	}
	if !isScaled {
		return t, nil
	}
	t.Scale, err = strconv.Atoi(strings.TrimSpace(scale))
	if err != nil || t.Scale < 0 || t.Scale > t.Size {
		return Type{}, fmt.Errorf("the scale of %s is a whole number from 0 to its size", name)
	}
	return t, nil
}

// Family returns that of the cast's type, or 0 if that is not known before a row gives it.
func (e *Cast) Family() Family {
	name, _ := Constant(e.Type)
	t, _ := ParseType(name.Text())
	return t.Family
}

// typeName reads a type, and gives it in the canonical text that ParseType reads.
func (p *parser) typeName() *Literal {
	start := p.token.Start
	name := strings.ToLower(p.name("a type"))
	switch {
	case name == "double":
		p.accept("PRECISION")
	case name == "character" && p.accept("VARYING"):
		name = "varchar"
	case name == "character":
		name = "char"
	}
	text := name + p.typeSizes()
	if name == "timestamp" && p.token.is("WITH", "WITHOUT") && p.peek().is("TIME", "LOCAL") {
		p.next()
		p.accept("LOCAL")
		p.expect("TIME", "ZONE")
	}
	if _, err := ParseType(text); err != nil {
		Refuse(p.since(start), "%v", err)
	}
	return &Literal{p.since(start), value.Text(text)}
}

func (p *parser) typeSizes() string {
	if !p.accept("(") {
		return ""
	}
	var sizes []string
	for more := true; more; more = p.accept(",") {
		if p.token.kind != tokenNumber {
			p.unexpected("a size")
		}
		sizes = append(sizes, p.number("").Describe())
	}
	p.expect(")")
	return "(" + strings.Join(sizes, ",") + ")"
}

// casts reads an operand with each ::type that follows it.
func (p *parser) casts() Expr {
	start, depth := p.token.Start, p.depth
	x := p.postfix()
	for p.accept("::") {
		p.deeper()
		name := p.typeName()
		x = &Cast{Span: p.since(start), X: x, Type: name}
	}
	p.depth = depth
	return x
}

// atCastNumber reports whether a number with ::type follows the current sign. The cast then comes first.
func (p *parser) atCastNumber() bool { return p.lex(p.peek().End).is("::") }
