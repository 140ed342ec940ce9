//go:build !plugin

package release

import (
	"testing"

	_ "github.com/weirsql/weir/all"
)

// addWeir has nothing to do for a custom server: the import above is all that it takes.
func addWeir(*testing.T) {}
