package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStartShowsNoPartOfASecretThatItCuts(t *testing.T) {
	long := "begins-" + strings.Repeat("s", 1000)
	Add(long, "${L}")
	start, isCut := Start("key="+long+" and more", 10)
	assert.Equal(t, "key=${L} a", start)
	assert.True(t, isCut)

	// Hiding shortens the text so much that the end of what was read would fit.
	start, isCut = Start(strings.Repeat(long, 20), 100)
	assert.NotContains(t, start, "begins")
	assert.True(t, isCut)
}
