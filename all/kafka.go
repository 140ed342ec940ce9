//go:build !no_kafka

package all

// Each of these registers itself.
import (
	_ "github.com/weirsql/weir/sinks/streamtokafka"
	_ "github.com/weirsql/weir/sources/streamkafka"
)
