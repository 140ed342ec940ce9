// Package leftout has the errors of the parts that a build tag leaves out of the program.
package leftout

import "fmt"

// The error for a use of each part, in a build that lacks it.
var (
	ErrKafka    = by("no_kafka", "Kafka")
	ErrProtobuf = by("no_protobuf", "the format protobuf")
	ErrRedis    = by("no_redis", "Redis")
	ErrSQLite   = by("no_sqlite", "SQLite")
)

func by(tag, part string) error {
	return fmt.Errorf("this program was built with the tag %s, which leaves out %s", tag, part)
}
