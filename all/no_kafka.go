//go:build no_kafka

package all

import "github.com/weirsql/weir/internal/leftout"

func init() { refuseTypes(leftout.ErrKafka, "endpoint/streamKafka", "x/streamToKafka") }
