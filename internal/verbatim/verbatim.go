// Package verbatim keeps text in a chain from being read as a variable or a template.
//
// In a setting of one of Weir's nodes or endpoints, ${$} stands for a dollar sign. RuleGo and
// package variables know no such name and leave it, so ${$}{global.x} arrives as the text ${global.x}.
package verbatim

import (
	"slices"
	"strings"
)

// Dollar is how a setting spells a dollar sign that opens no variable.
const Dollar = "${$}"

// Protect returns the spelling of text in a setting.
func Protect(text string) string { return strings.ReplaceAll(text, "${", Dollar+"{") }

// Restore is the inverse of Protect.
func Restore(text string) string { return strings.ReplaceAll(text, Dollar, "$") }

// IsTemplate reports whether a setting has a ${…} other than Dollar.
func IsTemplate(text string) bool { return strings.Count(text, "${") > strings.Count(text, Dollar) }

// ProtectAll returns a copy of the settings with Protect applied to every text and key, at any depth.
func ProtectAll(settings map[string]any) map[string]any {
	return rewriteMembers(settings, Protect, nil)
}

// RestoreAll is the inverse of ProtectAll. It leaves the values of the keys in templates,
// whose parser must tell Dollar from a field. Keys match in any letter case, as they do in RuleGo.
func RestoreAll(settings map[string]any, templates ...string) map[string]any {
	return rewriteMembers(settings, Restore, templates)
}

func rewriteMembers(members map[string]any, change func(string) string, except []string) map[string]any {
	if members == nil {
		return nil
	}
	changed := make(map[string]any, len(members))
	for key, value := range members {
		if !slices.ContainsFunc(except, func(name string) bool { return strings.EqualFold(name, key) }) {
			value = rewrite(value, change)
		}
		changed[change(key)] = value
	}
	return changed
}

func rewrite(value any, change func(string) string) any {
	switch value := value.(type) {
	case string:
		return change(value)
	case map[string]any:
		return rewriteMembers(value, change, nil)
	case map[string]string:
		changed := make(map[string]string, len(value))
		for key, text := range value {
			changed[change(key)] = change(text)
		}
		return changed
	case []any:
		return rewriteEach(value, change)
	case []string:
		return rewriteEach(value, change)
	case []map[string]any:
		return rewriteEach(value, change)
	}
	return value
}

func rewriteEach[T any](elements []T, change func(string) string) []T {
	changed := slices.Clone(elements)
	for i, element := range changed {
		changed[i], _ = rewrite(element, change).(T) // only nil fails, and stays nil
	}
	return changed
}
