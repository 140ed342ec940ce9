package topic

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatchesUnder(t *testing.T) {
	for filter, want := range map[Filter]bool{
		"#": true, "plant/#": true, "+/+": true, "plant/dev1": true, "plant/+/x": true,
		"plant": false, "other/#": false, "plant/pump": false, "plant/de": false,
	} {
		assert.Equal(t, want, filter.MatchesUnder("plant/dev"), filter)
	}
	assert.True(t, Filter("a/b").MatchesUnder(""))
}
