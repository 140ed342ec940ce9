//go:build no_protobuf

package describe

import (
	"context"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/internal/leftout"
)

// CheckProto refuses every text in this build.
func CheckProto(_, _ string) error { return leftout.ErrProtobuf }

// ProtoFields fails in this build.
func ProtoFields(context.Context, map[string]catalog.Schema, string) ([]declaration.Field, error) {
	return nil, leftout.ErrProtobuf
}
