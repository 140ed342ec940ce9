package scalar

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

type (
	// pathTest is the condition of a filter, over one child.
	pathTest    func(w *walk, child value.Value) bool
	pathOperand func(w *walk, child value.Value) value.Value
)

// pathParser reads a JSON path. After its first error it sees no more text.
type pathParser struct {
	rest string
	err  error
	// repeats is what the regular expressions so far have grown by.
	repeats int
}

// mostPathRepeats is small, since a query can have many paths.
const mostPathRepeats = 200

var (
	pathName    = regexp.MustCompile(`^[\pL\pM\pN_]+`)
	pathInteger = regexp.MustCompile(`^-?\d+`)
	pathText    = regexp.MustCompile(`^(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`)
	pathLiteral = regexp.MustCompile(`^(?:true|false|null|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)`)
	pathMatches = regexp.MustCompile(`^[=!]~`)
	pathSum     = regexp.MustCompile(`^[-+]`)
	pathProduct = regexp.MustCompile(`^[*/%]`)
	pathCompare = regexp.MustCompile(`^(?:[=!<>]=|[<>])`)

	// asJSONText rewrites what stands between either kind of quotes.
	asJSONText = strings.NewReplacer(`\\`, `\\`, `\"`, `\"`, `\'`, `'`, `"`, `\"`)
)

func parseJSONPath(text string) (*jsonPath, error) {
	const longest = 4 << 10 // which bounds the nesting too
	if len(text) > longest {
		return nil, fmt.Errorf("the JSON path is longer than the limit of %d bytes", longest)
	}
	p := pathParser{rest: text}
	p.expect("$")
	path := p.path()
	if strings.TrimSpace(p.rest) != "" {
		p.fail("a step such as .name or ['name']")
	}
	return path, p.err
}

func (p *pathParser) fail(wanted string) {
	if p.err == nil {
		found := "its end"
		if p.rest != "" {
			found = fmt.Sprintf("%.20q", p.rest)
		}
		p.rest, p.err = "", fmt.Errorf("the JSON path needs %s at %s", wanted, found)
	}
}

func (p *pathParser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *pathParser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *pathParser) expect(token string) {
	if !p.take(token) {
		p.fail(token)
	}
}

func (p *pathParser) match(pattern *regexp.Regexp) string {
	p.skipSpace()
	token := pattern.FindString(p.rest)
	p.rest = p.rest[len(token):]
	return token
}

func (p *pathParser) path() *jsonPath {
	path := new(jsonPath)
	for {
		s := segment{descends: p.take("..")}
		dotted := s.descends || p.take(".")
		switch {
		case p.take("["):
			for more := true; more; more = p.take(",") {
				choose, plural := p.selector()
				s.selectors, path.plural = append(s.selectors, choose), path.plural || plural
			}
			p.expect("]")
		case !dotted:
			return path
		case p.take("*"):
			s.selectors, path.plural = []selector{everyChild}, true
		default:
			name := p.match(pathName)
			if name == "" {
				p.fail("a name")
			}
			s.selectors = []selector{childNamed(name)}
		}
		path.segments, path.plural = append(path.segments, s), path.plural || s.descends || len(s.selectors) > 1
	}
}

func (p *pathParser) selector() (choose selector, plural bool) {
	if p.take("*") {
		return everyChild, true
	}
	if p.take("?") {
		return childrenWhere(p.anyOf()), true
	}
	if name, ok := p.text(); ok {
		return childNamed(name.Text()), false
	}
	start, isIndex := p.integer(0)
	if !isIndex {
		if name := p.match(pathName); name != "" {
			return childNamed(name), false
		}
	}
	if !p.take(":") {
		if !isIndex {
			p.fail("an index, a slice, a quoted name, * or a filter")
		}
		return childAt(start), false
	}
	end, _ := p.integer(math.MaxInt64)
	step := int64(1)
	if p.take(":") {
		step, _ = p.integer(1)
		if step < 1 {
			p.fail("a slice's step to be 1 or more")
		}
	}
	return childrenBetween(start, end, step), true
}

func (p *pathParser) integer(absent int64) (n int64, found bool) {
	digits := p.match(pathInteger)
	if digits == "" {
		return absent, false
	}
	n, _ = strconv.ParseInt(digits, 10, 64) // out of range it gives the nearest, which selects the same
	return n, true
}

func (p *pathParser) text() (v value.Value, found bool) {
	quoted := p.match(pathText)
	if quoted == "" {
		return value.Null, false
	}
	return p.literal(`"` + asJSONText.Replace(quoted[1:len(quoted)-1]) + `"`), true
}

func (p *pathParser) literal(json string) value.Value {
	v, err := jsonrow.Parse(json, new(value.Arena))
	if err != nil {
		p.rest = json + p.rest
		p.fail("@, $ or a JSON value")
	}
	return v
}

func (p *pathParser) anyOf() pathTest { return p.joined("||", true, p.allOf) }
func (p *pathParser) allOf() pathTest { return p.joined("&&", false, p.test) }

// joined reads tests between operators, of which any that gives decisive decides.
func (p *pathParser) joined(operator string, decisive bool, next func() pathTest) pathTest {
	tests := []pathTest{next()}
	for p.take(operator) {
		tests = append(tests, next())
	}
	return func(w *walk, child value.Value) bool {
		return slices.ContainsFunc(tests, func(test pathTest) bool { return w.read(value.Null) && test(w, child) == decisive }) == decisive
	}
}

func (p *pathParser) test() pathTest {
	if p.take("!") {
		negated := p.test()
		return func(w *walk, child value.Value) bool { return w.read(value.Null) && !negated(w, child) }
	}
	if p.take("(") {
		inner := p.anyOf()
		p.expect(")")
		return inner
	}
	left, leftIsPlural := p.sum()
	if operator := p.match(pathMatches); operator != "" {
		return p.matches(left, operator == "=~")
	}
	operator := p.match(pathCompare)
	if operator == "" {
		return func(w *walk, child value.Value) bool {
			v := left(w, child)
			return v.IsTrue() || !v.IsNull() && v.Kind() != value.KindBool
		}
	}
	right, rightIsPlural := p.sum()
	if leftIsPlural || rightIsPlural {
		p.fail("one value on each side of the " + operator + " that ends")
	}
	return comparison(left, operator, right)
}

func comparison(left pathOperand, operator string, right pathOperand) pathTest {
	return func(w *walk, child value.Value) bool {
		a, b := left(w, child), right(w, child)
		if !w.read(a) || !w.read(b) {
			return false
		}
		if operator == "==" || operator == "!=" {
			return w.env.Same(a, b) == (operator == "==")
		}
		order, ok := w.env.Compare(a, b)
		return ok && strings.IndexByte(operator, "<=>"[order+1]) >= 0
	}
}

// matches reads the regular expression after =~ or !~.
func (p *pathParser) matches(left pathOperand, wanted bool) pathTest {
	pattern, isText := p.text()
	re, err := eval.CompileRegexp(pattern.Text())
	p.repeats += syntax.Repeats(pattern.Text())
	if !isText || err != nil || p.repeats > mostPathRepeats {
		p.fail("a regular expression in quotes, within the limit on counted repeats,")
	}
	return func(w *walk, child value.Value) bool {
		v := left(w, child)
		return w.read(v) && v.Kind() == value.KindText && re.MatchString(v.Text()) == wanted
	}
}

var pathArithmetic = map[string]func(a, b value.Value) value.Value{
	"+": value.Add, "-": value.Subtract, "*": value.Multiply, "/": value.Divide, "%": value.Remainder,
}

func (p *pathParser) sum() (operand pathOperand, plural bool) {
	return p.arithmetic(pathSum, func() (pathOperand, bool) { return p.arithmetic(pathProduct, p.operand) })
}

// arithmetic reads operands between operators of one precedence. Anything but two numbers gives null.
func (p *pathParser) arithmetic(operators *regexp.Regexp, next func() (pathOperand, bool)) (operand pathOperand, plural bool) {
	operand, plural = next()
	for operator := p.match(operators); operator != ""; operator = p.match(operators) {
		left, compute := operand, pathArithmetic[operator]
		right, rightIsPlural := next()
		plural = plural || rightIsPlural
		operand = func(w *walk, child value.Value) value.Value {
			if a, b := left(w, child), right(w, child); w.read(value.Null) && a.IsNumber() && b.IsNumber() {
				return compute(a, b)
			}
			return value.Null
		}
	}
	return operand, plural
}

func (p *pathParser) operand() (operand pathOperand, plural bool) {
	if p.take("@") {
		path := p.path()
		return func(w *walk, child value.Value) value.Value { return w.first(path, child) }, path.plural
	}
	if p.take("$") {
		path := p.path()
		return func(w *walk, _ value.Value) value.Value { return w.firstFromRoot(path) }, path.plural
	}
	v, isText := p.text()
	if !isText {
		v = p.literal(p.match(pathLiteral))
	}
	return func(*walk, value.Value) value.Value { return v }, false
}
