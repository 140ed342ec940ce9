package naming

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/utils/el"
	"github.com/rulego/rulego/utils/str"

	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/verbatim"
)

var (
	fieldKey    = regexp.MustCompile(`^\$\{\s*msg\.([\pL_][\pL\d_]*(?:\.[\pL_][\pL\d_]*)*)\s*\}$`)
	metadataKey = regexp.MustCompile(`^metadata\.([\pL\d_.-]+)$`)
)

// Field returns the path in a streamKey that is just ${msg.path}. The engine reads that from each row itself.
func Field(streamKey string) (path string, ok bool) {
	if match := fieldKey.FindStringSubmatch(streamKey); match != nil {
		return match[1], true
	}
	return "", false
}

// Template is a metadata key, or text with ${…} in it. RuleGo's own would compile its expressions again for every message.
type Template struct {
	text  string
	parts []part
	// evaluates is set if a part is more than a metadata key.
	evaluates bool
}

// part is literal text, the value of a metadata key, or that of an expression.
type part struct {
	literal, key string
	expression   *el.ExprTemplate
}

func (p part) value(ctx types.RuleContext, msg types.RuleMsg) (string, error) {
	switch {
	case p.expression != nil:
		// RuleGo parses msg only for this DataType, and a SQL node's input is JSON whatever it says.
		msg.DataType = types.JSON
		value, err := p.expression.Execute(ctx.GetEnv(msg, true))
		return str.ToString(value), err
	case p.key != "":
		return msg.Metadata.GetValue(p.key), nil
	}
	return p.literal, nil
}

// ParseTemplate reads the value of a configuration key, which its errors name.
func ParseTemplate(key, text string) (*Template, error) {
	t := &Template{text: text}
	if !strings.Contains(text, "${") {
		t.parts = []part{{key: text}}
		return t, nil
	}
	for rest := text; rest != ""; {
		literal, opened, hasExpression := strings.Cut(rest, "${")
		if literal != "" {
			t.parts = append(t.parts, part{literal: literal})
		}
		if !hasExpression {
			break
		}
		expression, after, closed := strings.Cut(opened, "}")
		if !closed {
			return nil, fmt.Errorf("%s %s has a ${ with no }", key, text)
		}
		expression = strings.TrimSpace(expression)
		parsed, err := parseExpression(expression)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", key, text, err)
		}
		t.evaluates = t.evaluates || parsed.expression != nil
		t.parts, rest = append(t.parts, parsed), after
	}
	return t, nil
}

func parseExpression(expression string) (part, error) {
	if "${"+expression+"}" == verbatim.Dollar {
		return part{literal: "$"}, nil
	}
	if match := metadataKey.FindStringSubmatch(expression); match != nil {
		return part{key: match[1]}, nil
	}
	program, err := el.NewExprTemplate(expression)
	return part{expression: program}, err
}

// expandMetadata is Expand for a template with no expression.
func (t *Template) expandMetadata(m *stream.Message) (name string) {
	for _, part := range t.parts {
		text := part.literal
		if part.key != "" {
			text, _ = m.Meta(part.key)
		}
		name += text
	}
	return name
}

// Expand returns the template's value for a message.
func (t *Template) Expand(ctx types.RuleContext, msg types.RuleMsg) (name string, err error) {
	for _, part := range t.parts {
		text, err := part.value(ctx, msg)
		if err != nil {
			return "", err
		}
		name += text
	}
	return name, nil
}
