package census

import (
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/suggest"
)

// These bound a sample's memory, and the work for one row.
const (
	mostNames   = 512
	longestName = 128
	deepest     = 4
)

// Names is a sample of the paths that a source's rows have had, with dots between their names.
type Names struct {
	seen map[string]struct{}
	path []byte
}

// Len returns the number of paths.
func (n *Names) Len() int { return len(n.seen) }

// AddObject adds the paths in an object, after prefix, which is empty or ends in a dot.
func (n *Names) AddObject(prefix string, object value.Value, arena *value.Arena) {
	mark := arena.Mark()
	n.path = append(n.path[:0], prefix...)
	n.addObject(object, arena, deepest)
	arena.Release(mark)
}

func (n *Names) addObject(object value.Value, arena *value.Arena, depth int) {
	if object.Kind() != value.KindObject || depth == 0 {
		return
	}
	parent := len(n.path)
	for members := jsonrow.Open(object, arena); len(n.seen) < mostNames && members.More(); {
		fits := n.add(parent, members.Name())
		member := members.Value()
		if fits {
			n.addObject(member, arena, depth-1)
		}
	}
}

// AddMap is AddObject for a row of Go values.
func (n *Names) AddMap(row map[string]any) {
	n.path = n.path[:0]
	n.addMap(row, deepest)
}

func (n *Names) addMap(object map[string]any, depth int) {
	parent := len(n.path)
	for name, member := range object {
		if len(n.seen) == mostNames {
			return
		}
		inner, isObject := member.(map[string]any)
		if n.add(parent, name) && isObject && depth > 1 {
			n.addMap(inner, depth-1)
		}
	}
}

// add notes a name after the first parent bytes of the path, and leaves the path ready for the names inside it.
func (n *Names) add(parent int, name string) (fits bool) {
	if parent+len(name) > longestName {
		return false
	}
	n.path = append(n.path[:parent], name...)
	if _, known := n.seen[string(n.path)]; !known {
		if n.seen == nil {
			n.seen = map[string]struct{}{}
		}
		n.seen[string(n.path)] = struct{}{}
	}
	n.path = append(n.path, '.')
	return true
}

// Nearest returns the name in the samples that was most likely meant by path, or "" if none is like it.
func Nearest(path string, samples ...*Names) string {
	var names []string
	for _, sample := range samples {
		names = slices.AppendSeq(names, maps.Keys(sample.seen))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == path })
	slices.Sort(names)
	if nearest := suggest.Nearest(path, names); nearest != "" {
		return nearest
	}
	// Otherwise it may be at another depth, or be shortened: temp for payload.temp or temperature.
	wanted := lastName(path)
	for _, isLike := range []func(name string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return suggest.Nearest(wanted, []string{name}) != "" },
		func(name string) bool { return holds(name, wanted) || holds(wanted, name) },
	} {
		if i := slices.IndexFunc(names, func(name string) bool { return isLike(lastName(name)) }); i >= 0 {
			return names[i]
		}
	}
	return ""
}

func lastName(path string) string {
	return strings.ToLower(strings.TrimSpace(path[strings.LastIndexByte(path, '.')+1:]))
}

func holds(whole, part string) bool {
	const shortest = 3
	return len(part) >= shortest && strings.Contains(whole, part)
}
