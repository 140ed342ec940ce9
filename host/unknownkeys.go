package host

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/keys"
)

// inspectKeys warns of the keys that RuleGo drops as it reads the file, such as a misspelt "connections".
func (c *Chain) inspectKeys(found *findings) {
	var whole any
	if json.Unmarshal(c.source, &whole) == nil {
		findUnknownKeys(found, whole, reflect.TypeFor[types.RuleChain](), "")
	}
}

func findUnknownKeys(found *findings, given any, into reflect.Type, path string) {
	switch into.Kind() {
	case reflect.Pointer:
		findUnknownKeys(found, given, into.Elem(), path)
	case reflect.Slice:
		elements, _ := given.([]any)
		for i, element := range elements {
			findUnknownKeys(found, element, into.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case reflect.Struct:
		members, _ := given.(map[string]any)
		fields := slices.DeleteFunc(reflect.VisibleFields(into), func(f reflect.StructField) bool { return f.Anonymous })
		names := make([]string, len(fields))
		for i, field := range fields {
			names[i], _, _ = strings.Cut(field.Tag.Get("json"), ",")
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
				findUnknownKeys(found, members[key], fields[i].Type, strings.TrimPrefix(path+"."+key, "."))
			} else {
				found.add(Warning, "%s: unknown key %q is ignored; %s", cmp.Or(path, "the top level"), key, keys.Advice(key, "keys", names))
			}
		}
	default:
	}
}
