// Package redisclient turns the keys url and urls into a client of one Redis server or of a cluster.
package redisclient

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weirsql/weir/internal/connect"
)

// Config is where a node's configuration says that Redis is.
type Config struct {
	// URL and URLs are as given, because a decoder's complaint of their type would quote the password.
	URL, URLs any
	TLS       connect.TLSFiles
	Resolve   connect.Resolver
	// Connections is the most to each server, and Timeout the longest wait for a new one.
	Connections int
	Timeout     time.Duration
}

// Client is opened by its first use. Each call to it must have a context with a deadline.
type Client = connect.OnDemand[redis.UniversalClient]

// New checks the configuration, and connects to nothing. Its errors never quote a URL.
func New(c Config) (*Client, error) {
	urls, isCluster, err := c.urls()
	if err != nil {
		return nil, err
	}
	var first *redis.Options
	var addresses []string
	for _, text := range urls {
		options, err := parse(text)
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = options
		}
		if isCluster && (options.DB != 0 || options.Network != "tcp") {
			return nil, errors.New("the urls of a cluster have no database number and no socket file")
		}
		if options.Username != first.Username || options.Password != first.Password || (options.TLSConfig == nil) != (first.TLSConfig == nil) {
			return nil, errors.New("the urls of a cluster must have the same scheme, user and password")
		}
		addresses = append(addresses, options.Addr)
	}
	if err := c.TLS.Apply(first.TLSConfig, c.Resolve); err != nil {
		return nil, err
	}
	if first.TLSConfig != nil {
		first.TLSConfig.ServerName = "" // each server is verified by the name that is dialled
	}
	if isCluster {
		return &Client{Open: func() redis.UniversalClient { return redis.NewClusterClient(c.options(first, addresses).Cluster()) }}, nil
	}
	return &Client{Open: func() redis.UniversalClient {
		options := c.options(first, addresses).Simple()
		options.Network, options.MaxRetries = first.Network, 1 // for a connection that has died unnoticed
		return redis.NewClient(options)
	}}, nil
}

func (c Config) options(from *redis.Options, addresses []string) *redis.UniversalOptions {
	const leftToContext = -1
	return &redis.UniversalOptions{
		Addrs: addresses, DB: from.DB, Username: from.Username, Password: from.Password, TLSConfig: from.TLSConfig, ClientName: from.ClientName,
		ContextTimeoutEnabled: true, ReadTimeout: leftToContext, WriteTimeout: leftToContext, DialTimeout: c.Timeout, PoolTimeout: c.Timeout,
		PoolSize: c.Connections, DialerRetries: 1,
		// These would each cost a new connection a round trip, for features that go unused.
		Protocol: 2, DisableIdentity: true, MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
}

func (c Config) urls() (urls []string, isCluster bool, _ error) {
	single, isText := c.URL.(string)
	switch list := c.URLs.(type) {
	case nil:
	case string:
		urls = strings.Fields(list)
	case []string:
		urls = list
	case []any:
		for _, element := range list {
			text, _ := element.(string) // anything else is refused as no URL
			urls = append(urls, text)
		}
	default:
		return nil, false, errors.New("urls must be a list of text")
	}
	switch {
	case c.URL != nil && !isText:
		return nil, false, errors.New("url must be text; the servers of a cluster go in urls")
	case (single == "") == (len(urls) == 0):
		return nil, false, errors.New("give either url, for one server, or urls, for a cluster")
	case single != "":
		return []string{single}, false, nil
	}
	return urls, true, nil
}

var errBadURL = errors.New("a Redis URL has the form redis://[user:password@]host:port[/database], or rediss:// for TLS, with the password percent-encoded")

func parse(text string) (*redis.Options, error) {
	// A raw # or ? in the password would make its start pass for the address, which errors show.
	parsed, err := url.Parse(text)
	if err != nil || strings.Contains(text, "#") || strings.Contains(parsed.RawQuery, "@") || parsed.Opaque != "" || parsed.Scheme != "unix" && parsed.Host == "" {
		return nil, errBadURL
	}
	options, err := redis.ParseURL(text)
	if err != nil {
		return nil, errBadURL
	}
	for name := range parsed.Query() {
		if name != "db" && name != "client_name" && name != "skip_verify" {
			return nil, fmt.Errorf("a Redis URL takes the parameters db, client_name and skip_verify, and not %s", name)
		}
	}
	return options, nil
}

// Explain adds advice to an error of the client, and has a cluster's client look for servers that have moved.
func Explain(client redis.UniversalClient, err error) error {
	if cluster, isCluster := client.(*redis.ClusterClient); isCluster {
		cluster.ReloadState(context.Background()) // it returns at once
	} else if _, moved := redis.IsMovedError(err); moved {
		return fmt.Errorf("%w: the server is part of a cluster, so give it in urls", err)
	}
	return err
}
