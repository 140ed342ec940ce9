package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/server"
	shared "github.com/weirsql/weir/internal/listen"
	"github.com/weirsql/weir/internal/secret"
)

// monitor serves /metrics and /healthz.
type monitor struct {
	server  *http.Server
	running atomic.Bool
	host    *host.Host
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	address, err := shared.Address(address)
	if err != nil {
		return nil, err
	}
	return new(net.ListenConfig).Listen(ctx, "tcp", address)
}

func startMonitor(ctx context.Context, address string, chains *host.Host, stderr io.Writer) (*monitor, error) {
	listener, err := listen(ctx, address)
	if err != nil {
		return nil, err
	}
	m, routes, errorLog := &monitor{host: chains}, http.NewServeMux(), log.New(stderr, "weir: --listen: ", 0)
	routes.Handle("GET /metrics", server.Metrics(chains.Pool()))
	routes.HandleFunc("GET /healthz", m.health)
	m.server = &http.Server{Handler: routes, ErrorLog: errorLog, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			errorLog.Print(err)
		}
	}()
	note(stderr, "serving /metrics and /healthz at http://%s", listener.Addr())
	return m, nil
}

func (m *monitor) health(w http.ResponseWriter, _ *http.Request) {
	if !m.running.Load() {
		http.Error(w, "starting or stopping", http.StatusServiceUnavailable)
	} else if faults := m.host.Faults(); len(faults) > 0 {
		http.Error(w, secret.Hide(strings.Join(faults, "\n")), http.StatusServiceUnavailable)
	} else {
		_, _ = io.WriteString(w, "ok\n") // the client has gone
	}
}

// setRunning and close do nothing without --listen, when m is nil.
func (m *monitor) setRunning(running bool) {
	if m != nil {
		m.running.Store(running)
	}
}

func (m *monitor) close() {
	if m != nil {
		_ = m.server.Close() // the process is ending
	}
}
