// Package listen lets the endpoints and sinks of a process serve their own paths on one address.
// The address opens with its first route and closes with its last.
package listen

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// MaxConnections is how many an address serves at once. More wait to be accepted.
	MaxConnections = 1024
	// Timeout limits the reading of a request, the writing of its answer, and the idle time between requests.
	// A handler that streams moves its deadlines with [http.ResponseController].
	Timeout = time.Minute

	headerTimeout  = 10 * time.Second
	maxHeaderBytes = 32 << 10
	// lastAnswers is how long the requests under way may take once an address has closed.
	lastAnswers = 5 * time.Second
)

// Route is one method and path on an address.
type Route struct {
	// Address is as [Address] takes it, or empty for [DefaultAddress].
	Address string
	Method  string
	// Path is as [ParsePath] takes it. The handler finds its parameters with [http.Request.PathValue].
	Path string
	// Names are the hosts that the Host and Origin headers may name, besides the server's own address.
	Names []string
	// Certificate turns on TLS. The routes of an address must all have the same one, or none.
	Certificate *tls.Certificate
	Handler     http.Handler
}

// Served is a route that is being served.
type Served struct {
	route  Route
	path   Path
	server *server
}

type server struct {
	address     string
	certificate *tls.Certificate
	listener    net.Listener
	http        *http.Server
	// routes is sorted by path, and replaced whole under mu.
	routes atomic.Pointer[[]*Served]
}

var (
	mu      sync.Mutex
	servers = map[string]*server{}
)

// Serve adds a route, and opens its address if it is the first there. It fails if the method and path are taken.
func Serve(route Route) (*Served, error) {
	address, err := Address(cmp.Or(route.Address, DefaultAddress))
	if err != nil {
		return nil, err
	}
	path, err := ParsePath(route.Path)
	if err != nil {
		return nil, err
	}
	mu.Lock()
	defer mu.Unlock()
	s := servers[address]
	if s == nil {
		s, err = open(address, route.Certificate)
		if err != nil {
			return nil, err
		}
		servers[address] = s
	}
	if !bytes.Equal(leaf(s.certificate), leaf(route.Certificate)) {
		return nil, fmt.Errorf("%s is already served with other TLS settings", address)
	}
	routes := *s.routes.Load()
	if slices.ContainsFunc(routes, func(other *Served) bool { return other.route.Method == route.Method && other.path.compare(path) == 0 }) {
		return nil, fmt.Errorf("%s %s is already served on %s, with other settings or for another purpose", route.Method, route.Path, address)
	}
	served := &Served{route: route, path: path, server: s}
	routes = append(slices.Clone(routes), served)
	slices.SortStableFunc(routes, func(a, b *Served) int { return a.path.compare(b.path) })
	s.routes.Store(&routes)
	return served, nil
}

func leaf(certificate *tls.Certificate) []byte {
	if certificate == nil {
		return nil
	}
	return certificate.Certificate[0]
}

func open(address string, certificate *tls.Certificate) (*server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	listener = netutil.LimitListener(listener, MaxConnections)
	if certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*certificate}})
	}
	s := &server{address: address, certificate: certificate, listener: listener}
	s.routes.Store(new([]*Served))
	s.http = &http.Server{
		Handler:           s,
		ErrorLog:          log.New(io.Discard, "", 0), // any client could fill the log with failed handshakes
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       Timeout,
		WriteTimeout:      Timeout,
		IdleTimeout:       Timeout,
	}
	go s.http.Serve(listener) //nolint:errcheck // it returns when the listener is closed
	return s, nil
}

// Addr is the address that was opened. It has the real port if the route's was 0.
func (s *Served) Addr() *net.TCPAddr { return s.server.listener.Addr().(*net.TCPAddr) }

// Close removes the route. If it was the last, the address is free when Close returns.
// Requests under way go on, so a handler that streams must end its own.
func (s *Served) Close() {
	mu.Lock()
	defer mu.Unlock()
	routes := *s.server.routes.Load()
	at := slices.Index(routes, s)
	if at < 0 {
		return
	}
	routes = slices.Delete(slices.Clone(routes), at, at+1)
	s.server.routes.Store(&routes)
	if len(routes) == 0 {
		delete(servers, s.server.address)
		s.server.close()
	}
}

func (s *server) close() {
	_ = s.listener.Close() // nothing is written to a listener
	s.http.SetKeepAlivesEnabled(false)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), lastAnswers)
		defer cancel()
		_ = s.http.Shutdown(ctx) // Close ends what is left
		_ = s.http.Close()
	}()
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	segments := segmentsOf(r.URL)
	var methods []string
	for _, served := range *s.routes.Load() {
		if !served.path.matches(segments) {
			continue
		}
		if served.route.Method == r.Method {
			served.serve(w, r, segments)
			return
		}
		methods = append(methods, served.route.Method)
	}
	if len(methods) == 0 {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Allow", strings.Join(methods, ", "))
	w.WriteHeader(http.StatusMethodNotAllowed)
}

func (s *Served) serve(w http.ResponseWriter, r *http.Request, segments []string) {
	if name, isForeign := ForeignHost(r, s.route.Names); isForeign {
		http.Error(w, fmt.Sprintf("this server is not known as %.100q; add that name to its allowed hosts", name), http.StatusForbidden)
		return
	}
	if origin, isForeign := ForeignOrigin(r, s.route.Names); isForeign {
		http.Error(w, fmt.Sprintf("the origin %.100q is not this server's; add its host and port to the allowed hosts", origin), http.StatusForbidden)
		return
	}
	for i, segment := range s.path {
		if name, ok := parameter(segment); ok {
			r.SetPathValue(name, segments[i])
		}
	}
	s.route.Handler.ServeHTTP(w, r)
}
