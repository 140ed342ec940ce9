package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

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
	// lastRequests is how long those that are under way at a stop may take.
	lastRequests = 3 * time.Second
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

// site is the HTTP server of weir serve.
type site struct {
	server   *http.Server
	listener net.Listener
	scheme   string
	token    string
	// tokenFile is empty if the token came from the environment.
	tokenFile string
	// ended gets the server's error, once it has started.
	ended chan error
}

// open listens, but answers nothing yet.
func (o *siteOptions) open(ctx context.Context, folder *host.Folder, stderr io.Writer) (*site, error) {
	s := &site{scheme: "http", server: &http.Server{
		ErrorLog: log.New(stderr, "weir: ", 0), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
	}}
	if err := s.readToken(folder, stderr); err != nil {
		return nil, err
	}
	names := o.ownNames()
	if o.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		s.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		s.scheme, names = "https", append(names, certificate.Leaf.DNSNames...)
	}
	handler, err := server.New(folder, server.Options{Token: s.token, Names: names, Proxies: o.names})
	if err != nil {
		return nil, err
	}
	s.server.Handler = handler
	s.listener, err = listen(ctx, o.address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if !s.address().IP.IsLoopback() && o.certFile == "" {
		note(stderr, "warning: without --tls-cert, the token crosses the network as plain text")
	}
	return s, nil
}

// ownNames returns the name in --listen, and the machine's own if others can reach it.
func (o *siteOptions) ownNames() []string {
	name, _, _ := net.SplitHostPort(o.address) // listen reports a bad one
	names := []string{name}
	if machine, err := os.Hostname(); err == nil && net.ParseIP(name) != nil && !net.ParseIP(name).IsLoopback() {
		names = append(names, machine, machine+".local")
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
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

func (s *site) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// start calls failed if the server ends by itself.
func (s *site) start(failed func()) {
	s.ended = make(chan error, 1)
	go func() {
		defer failed()
		if s.scheme == "https" {
			s.ended <- s.server.ServeTLS(s.listener, "", "")
		} else {
			s.ended <- s.server.Serve(s.listener)
		}
	}()
}

// announce shows the token only on a terminal, since anything else may be a log.
func (s *site) announce(stderr io.Writer, what string) {
	address := *s.address()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	link := s.scheme + "://" + address.String()
	note(stderr, "serving %s at %s; Ctrl-C stops", what, link)
	switch {
	case isTerminal(stderr):
		note(stderr, "sign in with %s/#token=%s", link, url.QueryEscape(s.token))
	case s.tokenFile != "":
		note(stderr, "the token is in %s", s.tokenFile)
	}
}

func (s *site) close() error {
	if s.ended == nil {
		return s.listener.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), lastRequests)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close() // the process is ending
	}
	if err := <-s.ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
