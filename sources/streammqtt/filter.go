package streammqtt

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/internal/topic"
)

// split parts a subscription into what makes it a shared one, if it is, and its filter.
func split(path string) (share string, filter topic.Filter) {
	var rest string
	if group, isShared := strings.CutPrefix(path, "$share/"); isShared {
		_, rest, _ = strings.Cut(group, "/")
	} else {
		rest = strings.TrimPrefix(path, "$queue/") // EMQX's
	}
	return path[:len(path)-len(rest)], topic.Filter(rest)
}

func checkPath(path string) error {
	share, filter := split(path)
	switch {
	case len(path) > math.MaxUint16 || !utf8.ValidString(path) || strings.ContainsRune(path, 0):
		return fmt.Errorf("topic %.100q is no MQTT filter: it must be at most 65535 bytes of UTF-8, with no NUL", path)
	case filter == "" || share == "$share//" || strings.ContainsAny(share, "+#"):
		return fmt.Errorf("topic %q is no shared subscription: write $share/GROUP/FILTER", path)
	}
	return filter.Validate()
}

func matches(path, name string) bool {
	_, filter := split(path)
	return filter.Matches(name)
}

// subscriptions leaves out each path that another covers, since a broker may send a copy for each.
func subscriptions(paths []string) (needed []string) {
	for _, path := range paths {
		if !anyCovers(needed, path) {
			needed = append(slices.DeleteFunc(needed, func(other string) bool { return covers(path, other) }), path)
		}
	}
	return needed
}

func anyCovers(filters []string, narrow string) bool {
	return slices.ContainsFunc(filters, func(wide string) bool { return covers(wide, narrow) })
}

func covers(wide, narrow string) bool {
	wideShare, w := split(wide)
	narrowShare, n := split(narrow)
	if strings.HasSuffix(narrow, "#") && (!strings.HasSuffix(wide, "#") || strings.Count(wide, "/") > strings.Count(narrow, "/")) {
		return false
	}
	return wideShare == narrowShare && w.Matches(string(n))
}
