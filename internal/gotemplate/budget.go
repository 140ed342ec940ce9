package gotemplate

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

// Work is counted in bytes that are read or made. A value counts as perValue besides its text.
const (
	mostWork      = 256 << 20
	mostValueSize = 64 << 20
	perValue      = 16
	// mostDepth is beyond that of any row. A value that holds itself passes it.
	mostDepth = 2000
)

var (
	errTooMuchWork = errors.New("the template does too much work for one message")
	errTooLarge    = fmt.Errorf("the template makes a value that holds itself, or is over the limit of %d MiB", mostValueSize>>20)
)

// budget is the work that an execution may still do.
type budget float64

func (b *budget) spend(work float64) error {
	*b -= budget(max(work, 0))
	if *b < 0 {
		return errTooMuchWork
	}
	return nil
}

func (b *budget) spendOn(value any) error {
	size := sizeOf(value, 0, mostValueSize)
	if size > mostValueSize {
		return errTooLarge
	}
	return b.spend(float64(size))
}

// sizeOf counts a part of a value as often as the value holds it. It stops once it has passed most.
func sizeOf(value any, depth, most int) int {
	size := perValue
	if depth > mostDepth {
		return most + 1
	}
	switch value := value.(type) {
	case string:
		size += len(value)
	case map[string]any:
		for name, member := range value {
			size += len(name) + sizeOf(member, depth+1, most-size)
			if size > most {
				break
			}
		}
	case []int:
		size += perValue * len(value)
	default:
		list := reflect.ValueOf(value)
		for i := 0; list.Kind() == reflect.Slice && i < list.Len() && size <= most; i++ {
			size += sizeOf(list.Index(i).Interface(), depth+1, most-size)
		}
	}
	return size
}

// lookups take no time with the size of their arguments, and make nothing.
var lookups = map[string]bool{"get": true, "hasKey": true, "first": true, "last": true, "empty": true, "kindIs": true, "kindOf": true}

// metered returns a function that pays for its arguments and its result, and beforehand for what it is about to make.
// It panics with the error, which text/template returns as that of the call.
func (t *Template) metered(name string, function reflect.Value) any {
	if lookups[name] {
		return function.Interface()
	}
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	run, growth := function.Call, growths[name]
	if function.Type().IsVariadic() {
		run = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		for _, arg := range args {
			must(t.budget.spendOn(arg.Interface()))
		}
		if growth != nil {
			size := growth(args)
			if size > mostValueSize {
				panic(errTooLarge)
			}
			must(t.budget.spend(size))
		}
		results := run(args)
		must(t.budget.spendOn(results[0].Interface()))
		return results
	}).Interface()
}

type arguments = []reflect.Value

// growths has the functions whose result or work can be far more than their arguments, each with a bound on that.
var growths = map[string]func(arguments) float64{
	"repeat":    func(a arguments) float64 { return magnitude(a[0]) * length(a[1]) },
	"until":     func(a arguments) float64 { return perValue * magnitude(a[0]) },
	"untilStep": func(a arguments) float64 { return steps(a[0], a[1], magnitude(a[2])) },
	"seq":       sequence,
	"indent":    indentation, "nindent": indentation,
	"randAlpha": randomness, "randAlphaNum": randomness, "randAscii": randomness, "randNumeric": randomness, "randBytes": randomness,
	"wrapWith": func(a arguments) float64 { return length(a[1]) * length(a[2]) },
	"join":     func(a arguments) float64 { return length(a[0]) * length(a[1]) },
	"replace": func(a arguments) float64 {
		return float64(strings.Count(a[2].String(), a[0].String())) * length(a[1])
	},
	"split": pieces, "splitList": pieces, "splitn": pieces,
	"uniq": pairs, "mustUniq": pairs,
	"without": removals, "mustWithout": removals,
	"regexReplaceAll": replacement, "mustRegexReplaceAll": replacement, "regexReplaceAllLiteral": replacement, "mustRegexReplaceAllLiteral": replacement,
	"regexMatch": search, "mustRegexMatch": search, "regexFind": search, "mustRegexFind": search,
	"regexFindAll": search, "mustRegexFindAll": search, "regexSplit": search, "mustRegexSplit": search,
	"merge": merging, "mustMerge": merging, "mergeOverwrite": merging, "mustMergeOverwrite": merging,
	"toPrettyJson": prettiness, "mustToPrettyJson": prettiness,
	"printf": formatting,
}

func magnitude(number reflect.Value) float64 { return math.Abs(float64(number.Int())) }

// length is that of text or a list, and 1 for anything else.
func length(value reflect.Value) float64 {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if value.Kind() == reflect.String || value.Kind() == reflect.Slice {
		return float64(value.Len())
	}
	return 1
}

// steps has no bound for numbers so large that a step could overflow, and so never reach the end.
func steps(from, to reflect.Value, step float64) float64 {
	if max(magnitude(from), magnitude(to), step) > math.MaxInt/4 {
		return math.Inf(1)
	}
	return perValue * math.Abs(float64(to.Int()-from.Int())) / max(step, 1)
}

func sequence(a arguments) float64 {
	switch numbers := a[0]; numbers.Len() {
	case 1:
		return perValue * magnitude(numbers.Index(0))
	case 2:
		return steps(numbers.Index(0), numbers.Index(1), 1)
	case 3:
		return steps(numbers.Index(0), numbers.Index(2), magnitude(numbers.Index(1)))
	}
	return 0
}

func indentation(a arguments) float64 {
	return magnitude(a[0]) * float64(1+strings.Count(a[1].String(), "\n"))
}

func randomness(a arguments) float64 {
	const perByte = 256 // each is drawn from the system by itself
	return perByte * magnitude(a[0])
}

func pieces(a arguments) float64 {
	return 4 * perValue * float64(strings.Count(a[len(a)-1].String(), a[0].String()))
}

func pairs(a arguments) float64    { return perValue * length(a[0]) * length(a[0]) }
func removals(a arguments) float64 { return perValue * length(a[0]) * length(a[1]) }
func search(a arguments) float64   { return (perValue + length(a[0])) * (1 + length(a[1])) }

func replacement(a arguments) float64 { return search(a) + (1+length(a[1]))*length(a[2]) }

func prettiness(a arguments) float64 {
	return float64(sizeOf(a[0].Interface(), 0, mostValueSize)) / perValue * float64(2*depthOf(a[0].Interface()))
}

func depthOf(value any) (depth int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			depth = max(depth, 1+depthOf(member))
		}
	case []any:
		for _, element := range value {
			depth = max(depth, 1+depthOf(element))
		}
	}
	return depth
}

// merging has no bound if a source holds an object that is merged into, since that would come to hold itself while it is walked.
func merging(a arguments) float64 {
	targets := map[uintptr]bool{}
	eachObject(a[0].Interface(), func(object uintptr) { targets[object] = true })
	isShared := false
	for _, source := range a[1].Seq2() {
		var own []uintptr
		eachObject(source.Interface(), func(object uintptr) {
			isShared = isShared || targets[object]
			own = append(own, object)
		})
		for _, object := range own {
			targets[object] = true
		}
	}
	if isShared {
		return math.Inf(1)
	}
	return 0
}

func eachObject(value any, visit func(address uintptr)) {
	if object, isObject := value.(map[string]any); isObject && object != nil {
		visit(reflect.ValueOf(object).Pointer())
		for _, member := range object {
			eachObject(member, visit)
		}
	}
}

var (
	verbPattern  = regexp.MustCompile(`%[^a-zA-Z%]*`)
	widthPattern = regexp.MustCompile(`\d+|\*`)
)

// formatting takes each verb to print all the arguments, with its width for each of their values.
func formatting(a arguments) (size float64) {
	const widest = 1e6 // by fmt's own limit
	argumentSize := float64(sizeOf(a[1].Interface(), 0, mostValueSize))
	for _, verb := range verbPattern.FindAllString(a[0].String(), -1) {
		size += argumentSize
		for _, digits := range widthPattern.FindAllString(verb, -1) {
			width, err := strconv.ParseFloat(digits, 64)
			if err != nil {
				width = widest
			}
			size += width * argumentSize / perValue
		}
	}
	return size
}
