package tables

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/internal/keys"
)

func TestTheFormHasEveryKey(t *testing.T) {
	var names []string
	for _, field := range Form() {
		names = append(names, field.Name)
	}
	assert.Subset(t, names, slices.Concat(keys.Of[config](), keys.Of[remoteConfig]()))
}
