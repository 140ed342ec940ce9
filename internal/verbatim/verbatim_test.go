package verbatim_test

import (
	"testing"

	"github.com/rulego/rulego/utils/str"
	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/verbatim"
)

func FuzzTextComesBackFromRuleGoAsItWas(f *testing.F) {
	for _, text := range []string{"${global.x}", "${ global.x }", "$${global.x}", "${$}", "${$}{global.x}", "${${global.x}}", "${", "$", `\$\{`} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		protected := verbatim.Protect(text)
		assert.False(t, verbatim.IsTemplate(protected))
		assert.Equal(t, text, verbatim.Restore(str.ExecuteTemplate(protected, map[string]any{"global": map[string]string{"x": "secret"}})))
	})
}

func TestSettingsAreRestoredAtAnyDepthButTemplates(t *testing.T) {
	plain := map[string]any{"Topic": "${a}", "list": []any{map[string]any{"${k}": []string{"${b}"}}, nil, 1}}
	protected := verbatim.ProtectAll(plain)
	assert.Equal(t, map[string]any{"Topic": "${$}{a}", "list": []any{map[string]any{"${$}{k}": []string{"${$}{b}"}}, nil, 1}}, protected)
	assert.Equal(t, plain, verbatim.RestoreAll(protected))
	assert.Equal(t, map[string]any{"Topic": "${$}{a}", "list": plain["list"]}, verbatim.RestoreAll(protected, "topic"))
}
