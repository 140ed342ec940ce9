package eval

import (
	"errors"
	"regexp"
	"strings"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

type matcher func(string) bool

// textual reports whether v has a text to search. Numbers do, because a CSV file cannot mark 4711 as text.
func textual(v value.Value) bool {
	return v.Kind() == value.KindText || v.IsNumber() || v.Kind() == value.KindTime
}

func matching(at Site, x, pattern Func, prepared func(*Env, value.Value) (matcher, bool)) Func {
	return func(env *Env) value.Value {
		v, p := x(env), pattern(env)
		if !textual(v) || !textual(p) {
			env.At = at
			return env.Mismatch(v, p)
		}
		matches, ok := prepared(env, p)
		if !ok {
			return value.Null
		}
		return value.Bool(matches(env.Text(v)))
	}
}

func compileMatches(pattern string) (matcher, error) {
	re, err := CompileRegexp(pattern)
	if err != nil {
		return nil, err
	}
	return re.MatchString, nil
}

func (b Binder) like(e *syntax.Like) Func {
	return matching(SiteOf(e), b.Bind(e.X), b.Bind(e.Pattern), Prepare(e.Pattern, func(pattern string) (matcher, error) {
		if plain := plainLike(pattern); plain != nil && e.Escape == "" && !e.IgnoreCase {
			return plain, nil
		}
		return compileLike(pattern, e.Escape, e.IgnoreCase)
	}))
}

// plainLike serves the common patterns, with % only at the ends, without a regular expression.
func plainLike(pattern string) matcher {
	text := strings.Trim(pattern, "%")
	openStart, openEnd := strings.HasPrefix(pattern, "%"), strings.HasSuffix(pattern, "%")
	switch {
	case strings.ContainsAny(text, "%_") || !openStart && !openEnd:
		return nil
	case openStart && openEnd:
		return func(s string) bool { return strings.Contains(s, text) }
	case openStart:
		return func(s string) bool { return strings.HasSuffix(s, text) }
	default:
		return func(s string) bool { return strings.HasPrefix(s, text) }
	}
}

func compileLike(pattern, escape string, ignoreCase bool) (matcher, error) {
	var re strings.Builder
	if ignoreCase {
		re.WriteString("(?i)")
	}
	re.WriteString("(?s)^")
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			escaped = true
		case !escaped && r == '%':
			re.WriteString(".*")
		case !escaped && r == '_':
			re.WriteString(".")
		default:
			re.WriteString(regexp.QuoteMeta(string(r)))
			escaped = false
		}
	}
	if escaped {
		return nil, errors.New("a LIKE pattern cannot end in its escape character")
	}
	return compileMatches(re.String() + "$")
}

func contains(env *Env, whole, part value.Value) value.Value {
	switch {
	case whole.Kind() == value.KindArray && !part.IsNull():
		for c := jsonrow.Open(whole, &env.Arena); c.More(); {
			if env.Same(c.Value(), part) {
				return value.Bool(true)
			}
		}
		return value.Bool(false)
	case textual(whole) && textual(part):
		return value.Bool(strings.Contains(env.Text(whole), env.Text(part)))
	default:
		return env.Mismatch(whole, part)
	}
}
