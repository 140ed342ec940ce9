package naming

import (
	"fmt"

	"github.com/rulego/rulego/api/types"
)

// ExpandWhole is Expand for a name that would mean something else if a part of it were missing.
func (t *Template) ExpandWhole(ctx types.RuleContext, msg types.RuleMsg) (name string, err error) {
	for _, part := range t.parts {
		text, err := part.value(ctx, msg)
		if err != nil {
			return "", err
		}
		if text == "" {
			return "", fmt.Errorf("the message has no value for a part of %s", t.text)
		}
		name += text
	}
	return name, nil
}
