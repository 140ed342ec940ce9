package listen

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Path is a route's path. A segment written {name} stands for any one segment that is not empty.
type Path []string

// ParsePath checks a path, which starts with a slash.
func ParsePath(text string) (Path, error) {
	if !strings.HasPrefix(text, "/") || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("the path %.100q must start with / and have no ? or #", text)
	}
	path := Path(strings.Split(text[1:], "/"))
	for _, segment := range path {
		name, _ := parameter(segment)
		if strings.ContainsAny(name, "{}") || name != segment && strings.Contains(name, ":") {
			return nil, fmt.Errorf("in the path %.100q, a parameter must be a whole segment with just a name, as in /sites/{site}", text)
		}
	}
	return path, nil
}

// parameter returns the name in a segment that is a parameter, and any other segment as it is.
func parameter(segment string) (name string, ok bool) {
	if len(segment) > 2 && segment[0] == '{' && segment[len(segment)-1] == '}' {
		return segment[1 : len(segment)-1], true
	}
	return segment, false
}

// CheckPath is ParsePath for a caller that needs only the error.
func CheckPath(text string) error {
	_, err := ParsePath(text)
	return err
}

// Parameters returns the values that a request to the path gives its parameters, or nil if it has none.
func (p Path) Parameters(r *http.Request) (values map[string]string) {
	for _, segment := range p {
		if name, ok := parameter(segment); ok {
			if values == nil {
				values = map[string]string{}
			}
			values[name] = r.PathValue(name)
		}
	}
	return values
}

func (p Path) matches(segments []string) bool {
	return slices.EqualFunc(p, segments, func(own, given string) bool {
		_, isParameter := parameter(own)
		return own == given || isParameter && given != ""
	})
}

// compare puts first the path that has a fixed segment where the other first has a parameter.
// It gives 0 for two that match the same requests.
func (p Path) compare(other Path) int {
	return slices.CompareFunc(p, other, func(a, b string) int {
		_, aVaries := parameter(a)
		_, bVaries := parameter(b)
		switch {
		case aVaries && bVaries:
			return 0
		case aVaries:
			return 1
		case bVaries:
			return -1
		}
		return strings.Compare(a, b)
	})
}

// segmentsOf splits before it unescapes, so that %2F stays within its segment.
func segmentsOf(u *url.URL) []string {
	segments := strings.Split(strings.TrimPrefix(u.EscapedPath(), "/"), "/")
	for i, segment := range segments {
		if plain, err := url.PathUnescape(segment); err == nil {
			segments[i] = plain
		}
	}
	return segments
}
