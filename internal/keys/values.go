package keys

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"
)

// Decode fills a struct that holds the defaults. An editor saves a cleared field as empty text, which RuleGo would read as false or 0.
func Decode[T any](configuration types.Configuration, into *T) error {
	given := maps.Clone(configuration)
	maps.DeleteFunc(given, func(_ string, value any) bool {
		text, isText := value.(string)
		return isText && strings.TrimSpace(text) == ""
	})
	return rulemaps.Map2Struct(given, into)
}

// Duration reads the value of a key that is a positive duration, or fallback if it is empty.
func Duration(key, text, fallback string) (time.Duration, error) {
	duration, err := time.ParseDuration(cmp.Or(text, fallback))
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%s is %q, and must be a positive duration such as %s", key, text, fallback)
	}
	return duration, nil
}
