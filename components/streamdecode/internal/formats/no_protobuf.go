//go:build no_protobuf

package formats

import (
	"github.com/weirsql/weir/internal/leftout"
	"github.com/weirsql/weir/internal/protofile"
)

// Protobuf fails in this build.
func Protobuf(protofile.File, bool) (Func, error) { return nil, leftout.ErrProtobuf }
