//go:build no_kafka

package probe

import (
	"context"

	"github.com/weirsql/weir/internal/leftout"
)

func (attempt) kafka(context.Context) error { return leftout.ErrKafka }
