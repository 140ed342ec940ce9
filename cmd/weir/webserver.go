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
	"os"
	"slices"
	"time"

	shared "github.com/weirsql/weir/internal/listen"
)

// lastRequests is how long those that are under way at a stop may take.
const lastRequests = 3 * time.Second

// webServer is one of the listeners of weir serve.
type webServer struct {
	server   *http.Server
	listener net.Listener
	scheme   string
	// ended gets the server's error, once it has started.
	ended chan error
}

// newWebServer also returns the names under which it will be known at an address.
func (o *siteOptions) newWebServer(address string, stderr io.Writer) (_ *webServer, names []string, _ error) {
	s := &webServer{scheme: "http", server: &http.Server{
		ErrorLog: log.New(stderr, "weir: ", 0), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
	}}
	names = ownNames(address)
	if o.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(o.certFile, o.keyFile)
		if err != nil {
			return nil, nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		s.server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
		s.scheme, names = "https", append(names, certificate.Leaf.DNSNames...)
	}
	return s, names, nil
}

// ownNames returns the name in an address, and the machine's own if others can reach it.
func ownNames(address string) []string {
	name, _, _ := net.SplitHostPort(address) // listen reports a bad one
	names := []string{name}
	if machine, err := os.Hostname(); err == nil && net.ParseIP(name) != nil && !net.ParseIP(name).IsLoopback() {
		names = append(names, machine, machine+".local")
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// resolve returns where listen would.
func resolve(address string) (*net.TCPAddr, error) {
	address, err := shared.Address(address)
	if err != nil {
		return nil, err
	}
	return net.ResolveTCPAddr("tcp", address)
}

func (s *webServer) listen(ctx context.Context, address string, handler http.Handler, stderr io.Writer) (err error) {
	s.server.Handler = handler
	s.listener, err = listen(ctx, address)
	if err == nil && !s.address().IP.IsLoopback() && s.scheme == "http" {
		note(stderr, "warning: without --tls-cert, the token crosses the network as plain text")
	}
	return err
}

// link returns its URL, as seen from this machine.
func (s *webServer) link() string {
	address := *s.address()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return s.scheme + "://" + address.String()
}

func (s *webServer) address() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

// start calls failed if the server ends by itself.
func (s *webServer) start(failed func()) {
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

func (s *webServer) close() error {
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
