package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/ekuiper"
)

// ekuiperOptions say whether and where weir serve has eKuiper's API.
type ekuiperOptions struct {
	address, keys, pushAddress string
}

func (o *ekuiperOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.address, "ekuiper", "", "also serve eKuiper's REST API at `ADDR`, such as :9081; one with no host is on loopback")
	cmd.Flags().StringVar(&o.keys, "ekuiper-keys", "", "demand eKuiper's JWT, signed for a public key in this `DIR`; needed beyond loopback")
	cmd.Flags().StringVar(&o.pushAddress, "ekuiper-push", "", "serve httppush and websocket streams, and rule tests, at `ADDR` (default \":10081\")")
}

// ekuiperSite is eKuiper's API with its listener.
type ekuiperSite struct {
	*ekuiper.Server
	*webServer
}

// open listens, but answers nothing yet. It returns nil if the API has not been asked for.
func (o *ekuiperOptions) open(ctx context.Context, site *siteOptions, dir string, stop func(), stderr io.Writer) (*ekuiperSite, error) {
	if o.address == "" {
		if o.keys != "" || o.pushAddress != "" {
			return nil, errors.New("--ekuiper-keys and --ekuiper-push need --ekuiper")
		}
		return nil, nil
	}
	resolved, err := resolve(o.address)
	if err != nil {
		return nil, fmt.Errorf("--ekuiper: %w", err)
	}
	if !resolved.IP.IsLoopback() && o.keys == "" {
		return nil, fmt.Errorf("--ekuiper: %s is not loopback, where anyone could run rules; give --ekuiper-keys, so that each request needs a token", o.address)
	}
	web, names, err := site.newWebServer(o.address, stderr)
	if err != nil {
		return nil, err
	}
	api, err := ekuiper.NewServer(ekuiper.Options{
		Data: filepath.Join(dir, "ekuiper", "data"), Keys: o.keys, PushAddress: o.pushAddress, Names: slices.Concat(names, ownNames(o.pushAddress)), Proxies: site.names,
		Environment: os.Environ(), Version: "weir " + versions(), Log: stderr, Stop: stop,
	})
	if err != nil {
		return nil, fmt.Errorf("--ekuiper: %w", err)
	}
	if err := web.listen(ctx, resolved.String(), api, stderr); err != nil {
		return nil, fmt.Errorf("--ekuiper: %w", err)
	}
	if push, err := resolve(o.pushAddress); err == nil && !push.IP.IsLoopback() {
		note(stderr, "warning: anyone who reaches %s can push rows, and read websocket sinks and rule tests", push)
	}
	return &ekuiperSite{api, web}, nil
}

// close does nothing if there is no API, when s is nil.
func (s *ekuiperSite) close() error {
	if s == nil {
		return nil
	}
	return errors.Join(s.webServer.close(), s.Close())
}
