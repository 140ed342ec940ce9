//go:build no_protobuf

package body

import (
	"github.com/weirsql/weir/internal/leftout"
	"github.com/weirsql/weir/internal/sink"
)

func newProtobuf(Config, sink.Host) (func([]*sink.Row) []byte, error) {
	return nil, leftout.ErrProtobuf
}
