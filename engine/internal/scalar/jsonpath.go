package scalar

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

// JSONPath libraries walk Go maps, so their matches come in random order, and nothing bounds their work.
var jsonPathFunctions = map[string]native{
	"json_path_query":       {Doc{"json, path", "The value at a path such as '$.a[0]', or an array of the matches of one such as '$.a[*].b'"}, 2, 2, prepared(1, parseJSONPath, jsonPathQuery)},
	"json_path_query_first": {Doc{"json, path", "What json_path_query gives or, of an array, its first element"}, 2, 2, prepared(1, parseJSONPath, jsonPathFirst)},
	"json_path_exists":      {Doc{"json, path", "Whether json_path_query gives anything but NULL or an empty array"}, 2, 2, prepared(1, parseJSONPath, jsonPathExists)},
}

type (
	// visitor takes a match, which is valid until it returns, and reports whether it wants more.
	visitor func(value.Value) (more bool)
	// selector visits some of the children of v.
	selector func(w *walk, v value.Value, visit visitor) (more bool)
)

type jsonPath struct {
	segments []segment
	// plural is set if the path could have more than one match.
	plural bool
}

type segment struct {
	selectors []selector
	descends  bool
}

// walk is one search of one document.
type walk struct {
	env  *eval.Env
	root value.Value
	// allowance is the bytes that it may still read. A path such as $..*..*..* would otherwise take for ever.
	allowance int64
	// fromRoot holds what the $ paths of filters gave, which is the same for every child.
	fromRoot map[*jsonPath]value.Value
}

func jsonPathQuery(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	w := newWalk(env, path, args[0])
	if !path.plural {
		return w.first(path, w.root)
	}
	matches := []byte{'['}
	w.follow(path.segments, w.root, func(match value.Value) bool {
		matches = append(env.JSON.Append(matches, match), ',')
		return !env.IsTooLong(int64(len(matches)))
	})
	if len(matches) > value.MaxBytes {
		return env.Fail(eval.ErrTooLong)
	}
	return value.Array(value.View(jsonrow.CloseList(matches, ']')))
}

func jsonPathFirst(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	v := jsonPathQuery(env, path, args)
	if v.Kind() == value.KindArray {
		return jsonrow.Element(v, 0, &env.Arena)
	}
	return v
}

func jsonPathExists(env *eval.Env, path *jsonPath, args []value.Value) value.Value {
	v := jsonPathQuery(env, path, args)
	if v.Kind() == value.KindArray {
		elements := jsonrow.Open(v, &env.Arena)
		return value.Bool(elements.More())
	}
	return value.Bool(!v.IsNull())
}

func newWalk(env *eval.Env, path *jsonPath, document value.Value) *walk {
	if document.Kind() == value.KindText {
		var err error
		document, err = jsonrow.Parse(document.Text(), &env.Arena)
		if err != nil {
			document = env.Failf("a JSON path reads an array, an object or JSON text: %w", err)
		}
	}
	if path.plural && document.IsCompound() { // drop repeated names, which a wildcard would visit
		normal := value.View(env.JSON.Append(nil, document))
		if document.Kind() == value.KindArray {
			document = value.Array(normal)
		} else {
			document = value.Object(normal)
		}
	}
	const least, passes, most = 1 << 20, 4 * jsonrow.MaxDepth, 256 << 20
	return &walk{env: env, root: document, allowance: min(most, least+passes*int64(document.Size()))}
}

// read charges a pass over v, and reports whether the walk may go on.
func (w *walk) read(v value.Value) bool {
	const stepBytes = 16
	w.allowance -= stepBytes + int64(v.Size())
	if w.allowance < 0 {
		w.env.Failf("the JSON path has passed the limit on how often it may read its document")
	}
	return w.allowance >= 0
}

func (w *walk) follow(segments []segment, v value.Value, visit visitor) (more bool) {
	if len(segments) == 0 {
		return visit(v)
	}
	next := func(child value.Value) bool { return w.follow(segments[1:], child, visit) }
	for _, choose := range segments[0].selectors {
		mark := w.env.Arena.Mark()
		more = w.read(v) && choose(w, v, next)
		w.env.Arena.Release(mark)
		if !more {
			return false
		}
	}
	return !segments[0].descends || everyChild(w, v, func(child value.Value) bool { return w.follow(segments, child, visit) })
}

// first returns the first match, or NULL.
func (w *walk) first(path *jsonPath, from value.Value) (first value.Value) {
	w.follow(path.segments, from, func(match value.Value) bool {
		first = match
		if match.Kind() == value.KindText && w.read(match) { // it may be in the part of the arena that the walk releases
			first = value.Text(strings.Clone(match.Text()))
		}
		return false
	})
	return first
}

func (w *walk) firstFromRoot(path *jsonPath) value.Value {
	v, known := w.fromRoot[path]
	if !known {
		v = w.first(path, w.root)
		if w.fromRoot == nil {
			w.fromRoot = map[*jsonPath]value.Value{}
		}
		w.fromRoot[path] = v
	}
	return v
}

func everyChild(w *walk, v value.Value, visit visitor) (more bool) {
	if !v.IsCompound() {
		return true
	}
	mark := w.env.Arena.Mark()
	for children := jsonrow.Open(v, &w.env.Arena); children.More(); {
		if v.Kind() == value.KindObject {
			children.Name()
		}
		more = visit(children.Value())
		w.env.Arena.Release(mark)
		if !more {
			return false
		}
	}
	return true
}

func childNamed(name string) selector {
	return func(w *walk, v value.Value, visit visitor) bool {
		child, found := jsonrow.Member(v, name, &w.env.Arena)
		return !found || visit(child)
	}
}

// childrenBetween selects the elements from start up to end. Each counts from the end when negative.
func childrenBetween(start, end, step int64) selector {
	return func(w *walk, v value.Value, visit visitor) bool {
		if v.Kind() != value.KindArray {
			return true
		}
		from, to := start, end
		if from < 0 || to < 0 {
			length := int64(jsonrow.Length(v, &w.env.Arena))
			if from < 0 {
				from = max(0, from+length)
			}
			if to < 0 {
				to += length
			}
		}
		i, more := int64(-1), true
		everyChild(w, v, func(child value.Value) bool {
			i++
			if i >= from && i < to && (i-from)%step == 0 {
				more = visit(child)
			}
			return more && i+1 < to
		})
		return more
	}
}

func childAt(index int64) selector {
	if index >= 0 {
		return childrenBetween(index, value.AddClamped(index, 1), 1)
	}
	return func(w *walk, v value.Value, visit visitor) bool {
		if v.Kind() != value.KindArray {
			return true
		}
		at := index + int64(jsonrow.Length(v, &w.env.Arena))
		return at < 0 || visit(jsonrow.Element(v, at, &w.env.Arena))
	}
}

func childrenWhere(holds pathTest) selector {
	return func(w *walk, v value.Value, visit visitor) bool {
		return everyChild(w, v, func(child value.Value) bool { return w.read(value.Null) && (!holds(w, child) || visit(child)) })
	}
}
