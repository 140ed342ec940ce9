// Package redissink is what the sinks that write to Redis share: their keys, their calls, and whose fault an error is.
package redissink

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// Server is the keys that say where Redis is. The form in RuleGo's editor is built from the tags.
type Server struct {
	URL              string           `json:"url" label:"URL" desc:"One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS" component:"{\"requiredUnless\":\"urls\"}"`
	URLs             []string         `json:"urls" label:"Cluster URLs" desc:"In place of the URL: one or more servers of a Redis cluster"`
	connect.TLSFiles `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

// SecretKeys are those of a [sink.Kind] whose configuration has a Server.
var SecretKeys = []string{"url", "urls"}

// Client checks the keys, and connects to nothing.
func (s Server) Client(host sink.Host) (*redisclient.Client, error) {
	return redisclient.New(redisclient.Config{
		URL: host.Secrets["url"], URLs: host.Secrets["urls"], Connections: 2, Timeout: host.Timeout,
		TLS:     s.TLSFiles,
		Resolve: hostpath.Resolver(host.Config.Properties),
	})
}

// Call returns when ctx is cancelled too, since the client itself heeds only its deadline. So use must not touch a batch.
func Call[T any](ctx context.Context, client *redisclient.Client, use func(redis.UniversalClient) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		open := client.Acquire()
		defer client.Release()
		value, err := use(open)
		if err != nil {
			err = redisclient.Explain(open, err)
		}
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}

// Command is one for Redis, and the rows that it writes.
type Command struct {
	// Args share no memory with the batch.
	Args []any
	Rows []*sink.Row
}

// Pipeline runs the commands in order, and refuses the rows of those that Redis will never take.
func Pipeline(ctx context.Context, client *redisclient.Client, batch *sink.Batch, commands []Command) error {
	if len(commands) == 0 {
		return nil
	}
	faults, err := Call(ctx, client, func(open redis.UniversalClient) (faults []error, _ error) {
		pipeline := open.Pipeline()
		for _, command := range commands {
			pipeline.Do(ctx, command.Args...)
		}
		results, err := pipeline.Exec(ctx)
		// When a connection's AUTH or SELECT fails, the client leaves every command as it was.
		if !slices.ContainsFunc(results, func(result redis.Cmder) bool { return result.Err() != nil }) {
			return nil, err
		}
		for _, result := range results {
			fault := result.Err()
			if fault != nil {
				fault = redisclient.Explain(open, fault)
			}
			faults = append(faults, fault)
		}
		return faults, nil
	})
	if err != nil {
		return Outage(err)
	}
	for i, fault := range faults {
		if fault == nil {
			continue
		}
		refusal, outage := Judge(fault)
		if outage != nil || forbidden.MatchString(fault.Error()) {
			batch.FailedAt(commands[i].Rows[0].Message)
			return Outage(fault)
		}
		for _, row := range commands[i].Rows {
			row.Refusal = refusal
		}
	}
	return nil
}

// Redis tells its errors apart only by a word, which before version 7 follows the script's name.
var (
	passing       = regexp.MustCompile(`\b(LOADING|BUSY|OOM|MISCONF|READONLY|MASTERDOWN|NOREPLICAS|CLUSTERDOWN|TRYAGAIN|NOSCRIPT|ASK|MOVED|max number of clients)\b`)
	misconfigured = regexp.MustCompile(`\b(WRONGPASS|NOAUTH|AUTH|DENIED|invalid password|DB index|cluster support disabled|cluster mode|give it in urls)\b`)
	forbidden     = regexp.MustCompile(`^NOPERM .* command`)
)

// Judge tells whose fault an error is.
func Judge(err error) (refusal, outage error) {
	isAnswer := errors.As(err, new(redis.Error))
	switch {
	case isAnswer && misconfigured.MatchString(err.Error()):
		return nil, &sink.SetupError{Err: err}
	case isAnswer && !passing.MatchString(err.Error()):
		return &sink.ReasonError{Reason: stream.ReasonStorage, Err: err}, nil
	}
	return nil, fmt.Errorf("Redis is away: %w", err) //nolint:staticcheck // a name
}

// Outage is Judge for an error that cannot be the fault of a row.
func Outage(err error) error {
	if _, outage := Judge(err); outage != nil {
		return outage
	}
	return &sink.SetupError{Err: err}
}
