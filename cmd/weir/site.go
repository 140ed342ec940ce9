package main

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/access"
	"github.com/weirsql/weir/host/server"
	"github.com/weirsql/weir/internal/secret"
)

const (
	tokenVariable = "WEIR_TOKEN"
	// shortestToken is the length below which one that was given draws a warning.
	shortestToken = 16
)

// siteOptions say where and how weir serve listens.
type siteOptions struct {
	address, certFile, keyFile string
	names                      []string
}

func (o *siteOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.address, "listen", ":9180", "serve at `ADDR`; one with no host is on loopback")
	cmd.Flags().StringVar(&o.certFile, "tls-cert", "", "serve HTTPS with the certificates in this PEM `FILE`")
	cmd.Flags().StringVar(&o.keyFile, "tls-key", "", "the certificate's key, in this PEM `FILE`")
	cmd.Flags().StringArrayVar(&o.names, "allow-host", nil, "also answer requests for this `NAME`, as behind a proxy; may be repeated")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// site is the HTTP server of the console and of Weir's own API.
type site struct {
	*webServer
	token string
	// tokenFile is empty if the token came from the environment.
	tokenFile string
}

// open listens, but answers nothing yet.
func (o *siteOptions) open(ctx context.Context, folder *host.Folder, stderr io.Writer) (*site, error) {
	s := new(site)
	if err := s.readToken(folder, stderr); err != nil {
		return nil, err
	}
	web, names, err := o.newWebServer(o.address, stderr)
	if err != nil {
		return nil, err
	}
	s.webServer = web
	handler, err := server.New(folder, server.Options{Token: s.token, Names: names, Proxies: o.names})
	if err != nil {
		return nil, err
	}
	if err := s.listen(ctx, o.address, handler, stderr); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return s, nil
}

func (s *site) readToken(folder *host.Folder, stderr io.Writer) (err error) {
	s.token = strings.TrimSpace(os.Getenv(tokenVariable))
	if s.token == "" {
		s.tokenFile = folder.StatePath("token")
		s.token, err = access.StoredToken(s.tokenFile)
	}
	switch {
	case err != nil:
		return fmt.Errorf("the token: %w", err)
	case len(s.token) < shortestToken:
		note(stderr, "warning: a token of under %d characters can be guessed", shortestToken)
	default:
		secret.Add(s.token, secret.Mask)
	}
	return nil
}

// announce shows the token only on a terminal, since anything else may be a log.
func (s *site) announce(stderr io.Writer, what string) {
	link := s.link()
	note(stderr, "serving %s at %s; Ctrl-C stops", what, link)
	switch {
	case isTerminal(stderr):
		note(stderr, "sign in with %s/#token=%s", link, url.QueryEscape(s.token))
	case s.tokenFile != "":
		note(stderr, "the token is in %s", s.tokenFile)
	}
}
