// Package streamredis registers endpoint/streamRedis, which subscribes to Redis channels
// and patterns, or reads Redis streams as a member of a consumer group.
//
//	import _ "github.com/weirsql/weir/sources/streamredis"
package streamredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/redisclient"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamRedis"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from Redis",
		Desc:      "Subscribes to Redis channels and patterns or, with a group, reads Redis streams.",
		PathLabel: "Channel or stream", PathDesc: "A channel, a pattern such as sensors.*, or with a group the key of a stream",
		Defaults: defaults, Prepare: prepare, Drains: true,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	URL              string           `json:"url" label:"URL" desc:"One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS" component:"{\"requiredUnless\":\"urls\"}"`
	URLs             []string         `json:"urls" label:"Cluster URLs" desc:"In place of the URL: one or more servers of a Redis cluster"`
	Group            string           `json:"group" label:"Consumer group" desc:"Reads streams in this group, which is created if need be. With none, the paths are channels"`
	Consumer         string           `json:"consumer" label:"Consumer" desc:"This endpoint's name in the group. By default, the ids of the chain and the endpoint"`
	Start            string           `json:"start" label:"Start" desc:"Where a group that is created begins" component:"{\"type\":\"select\",\"options\":[{\"label\":\"earliest\",\"value\":\"earliest\"},{\"label\":\"latest\",\"value\":\"latest\"}]}"`
	ClaimAfter       string           `json:"claimAfter" label:"Claim after" desc:"Takes over entries that another consumer has left unacknowledged for this long, or never"`
	Field            string           `json:"field" label:"Payload field" desc:"Sends the bytes of this field of each entry, in place of a row of all its fields"`
	IDColumn         string           `json:"idColumn" label:"Id column" desc:"Adds each entry's id to its row, under this name"`
	FullMetadata     bool             `json:"fullMetadata" label:"Full metadata" desc:"With channels: adds each message's channel under that name, beside its topic"`
	Timeout          string           `json:"timeout" label:"Timeout" desc:"A server that is silent for this long counts as gone"`
	connect.TLSFiles `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

const earliest, latest, never = "earliest", "latest", "never"

func defaults() config { return config{Start: earliest, ClaimAfter: "5m", Timeout: "5s"} }

// server is what both ways of reading need.
type server struct {
	host    *source.Host
	open    func() redis.UniversalClient
	timeout time.Duration
}

func prepare(c config, host *source.Host) (source.Source, error) {
	timeout, err := source.Duration("timeout", c.Timeout, defaults().Timeout)
	if err != nil {
		return nil, err
	}
	client, err := redisclient.New(redisclient.Config{
		URL: c.URL, URLs: c.URLs, Connections: 2, Timeout: timeout,
		TLS: c.TLSFiles, Resolve: hostpath.Resolver(host.Properties),
	})
	if err != nil {
		return nil, err
	}
	s := server{host, client.Open, timeout}
	c.Start, c.ClaimAfter = cmp.Or(c.Start, earliest), cmp.Or(c.ClaimAfter, defaults().ClaimAfter)
	if c.Group != "" {
		return newGroup(s, c)
	}
	if c.Consumer+c.Field+c.IDColumn != "" || c.Start != earliest || c.ClaimAfter != defaults().ClaimAfter {
		return nil, errors.New("consumer, start, claimAfter, field and idColumn are for streams, which need a group")
	}
	return channels{s, c.FullMetadata}, nil
}

// bounded returns the context of one call, which the client needs a deadline for.
func (s server) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, s.timeout)
}

func about(path string, err error) error { return fmt.Errorf("%.100q: %w", path, err) }
