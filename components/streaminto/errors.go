package streaminto

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// Redis tells its errors apart only by a word, which before version 7 follows the script's name.
var (
	passing       = regexp.MustCompile(`\b(LOADING|BUSY|OOM|MISCONF|READONLY|MASTERDOWN|NOREPLICAS|CLUSTERDOWN|TRYAGAIN|NOSCRIPT|ASK|MOVED|max number of clients)\b`)
	misconfigured = regexp.MustCompile(`\b(WRONGPASS|NOAUTH|AUTH|DENIED|invalid password|DB index|cluster support disabled|cluster mode|give it in urls)\b`)
)

// judge tells whose fault an error is.
func judge(err error) (refusal, outage error) {
	isAnswer := errors.As(err, new(redis.Error))
	switch {
	case isAnswer && misconfigured.MatchString(err.Error()):
		return nil, &sink.SetupError{Err: err}
	case isAnswer && !passing.MatchString(err.Error()):
		return &sink.ReasonError{Reason: stream.ReasonStorage, Err: err}, nil
	}
	return nil, fmt.Errorf("Redis is away: %w", err) //nolint:staticcheck // a name
}
