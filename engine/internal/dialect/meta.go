package dialect

import (
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Metadata is flat text here, and in eKuiper it has numbers and nested objects.

// knownKeys are the keys that sources give, which a query may write in any letter case.
var knownKeys = strings.Fields("topic qos messageId channel file correlationID deviceName profileName sourceName valueType origin tags id")

// meta returns what reads the key that a path starts with, and follows the path into its value.
func (r *rule) meta(path *syntax.Path) syntax.Expr {
	steps := slices.Clone(path.Steps)
	steps[0].Name, _ = syntax.MetaKey(steps[0].Name)
	var stream []syntax.Step
	if source := r.qualifier(&syntax.Path{Steps: steps}); source != nil {
		stream, steps = []syntax.Step{{Span: steps[0].Span, Name: source.Alias}}, steps[1:]
	}
	if _, isStar := steps[0].Index.(*syntax.Star); isStar {
		steps[0] = syntax.Step{Span: steps[0].Span, Name: syntax.AllMeta}
	}
	read := func(key string) *syntax.Path {
		return &syntax.Path{Span: path.Span, Steps: append(slices.Clone(stream), syntax.Step{Span: path.Span, Name: syntax.MetaName(key)})}
	}
	keys := syntax.Keys(steps)
	first := keys[0]
	if len(keys) == 1 {
		first = knownKey(first)
	}
	if len(steps) == 1 {
		return read(first)
	}
	nested := strictly(&syntax.Path{Span: path.Span, Base: read(first), Steps: steps[1:]}, false)
	if len(keys) < len(steps) {
		return nested
	}
	flat := strings.Join(keys[:len(keys)-1], ".") + "." + knownKey(keys[len(keys)-1])
	if len(keys) == 2 && keys[0] == "properties" { // those of MQTT 5
		flat = "user_" + keys[1]
	}
	return newCall(path.Span, "coalesce", read(flat), nested)
}

func knownKey(key string) string {
	if at := slices.IndexFunc(knownKeys, func(known string) bool { return strings.EqualFold(known, key) }); at >= 0 {
		return knownKeys[at]
	}
	return key
}

// MetaValue returns the value that eKuiper has for the text of one key of the metadata.
func MetaValue(key, text string, arena *value.Arena) value.Value {
	switch {
	case key == "qos" || key == "messageId" || key == "origin" || strings.HasSuffix(key, ".origin"):
		if n, isNumber := value.ParseNumber(text); isNumber {
			return n
		}
	case strings.HasPrefix(text, "{"):
		if object, err := jsonrow.Parse(text, arena); err == nil {
			return object
		}
	}
	return value.Text(text)
}
