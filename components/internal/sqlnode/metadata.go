package sqlnode

import (
	"strconv"

	"github.com/rulego/rulego/api/types"
)

const (
	keyReason        = "reason"
	keyRejectedCount = "rejectedCount"

	// A transform's alone.
	keyMatch            = "match"
	keyOriginalCount    = "originalCount"
	keyTransformedCount = "transformedCount"
	keyFailedCount      = "failedCount"
)

func putCount(metadata *types.Metadata, key string, n int) { metadata.PutValue(key, strconv.Itoa(n)) }

// forget removes what an earlier node wrote under the role's keys, which would pass for this node's.
func (r *Role) forget(metadata *types.Metadata) {
	if metadata.Len() == 0 {
		return
	}
	remove(metadata, keyReason, keyRejectedCount)
	if r.transforms() {
		remove(metadata, keyMatch, keyOriginalCount, keyTransformedCount, keyFailedCount)
	}
}

func remove(metadata *types.Metadata, keys ...string) {
	for _, key := range keys {
		if metadata.Has(key) { // Delete copies shared metadata even for a key that it lacks
			metadata.Delete(key)
		}
	}
}

func (r *Role) annotate(metadata *types.Metadata, outcome *Outcome) {
	if outcome.failure != nil {
		metadata.PutValue(keyReason, string(outcome.failure.Reason))
	}
	if outcome.IsArray && outcome.Rejected > 0 {
		putCount(metadata, keyRejectedCount, outcome.Rejected)
	}
	if !r.transforms() {
		return
	}
	metadata.PutValue(keyMatch, strconv.FormatBool(outcome.Results > 0))
	if outcome.IsArray {
		putCount(metadata, keyOriginalCount, outcome.Rows)
		putCount(metadata, keyTransformedCount, outcome.Results)
		putCount(metadata, keyFailedCount, outcome.Rows-outcome.Matched)
	}
}
