// Package ekuiper serves eKuiper's REST API over a [host.Folder]. Each rule becomes an ordinary chain of that folder.
//
// The program must import the nodes and endpoints that rules use, as github.com/weirsql/weir/all does.
package ekuiper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/auth"
	"github.com/weirsql/weir/ekuiper/internal/files"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/probe"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/ruletest"
	"github.com/weirsql/weir/ekuiper/internal/trace"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/listen"
)

// patrolInterval is how often schedules are looked at.
const patrolInterval = time.Second

// Options say who may use a server, and where it works.
type Options struct {
	// Data is the folder of the uploads, the schemas, and every other file that a rule reads or writes.
	Data string
	// Keys is the folder of the public keys that sign tokens. With none, no token is needed, and only requests to loopback are answered.
	Keys string
	// Names are those of the server, beside localhost and its own addresses.
	Names []string
	// Proxies are further names, with a port if it is not the usual one. Their pages may call the API.
	Proxies []string
	// PushAddress is where httppush and websocket streams, and the events of rule tests, are served. By default it is 127.0.0.1:10081.
	PushAddress string
	// Environment has NAME=value entries, of which those such as MQTT_SOURCE__DEFAULT__SERVER override eKuiper's defaults.
	Environment []string
	// Version is what the route / reports.
	Version string
	// Log takes the log, from many goroutines.
	Log io.Writer
	// Stop is called by the route /stop, and must not wait for the server. With none, that route is refused.
	Stop func()

	// now is the clock of schedules. A test that sets it calls patrol itself.
	now func() time.Time
}

// Server is an [http.Handler] from Start until Close.
type Server struct {
	options Options
	data    props.Folder
	log     *logs.Log
	routes  *http.ServeMux
	prober  probe.Prober
	tracer  trace.Tracer
	tasks   tasks
	dumps   dumps

	folder    *host.Folder
	files     *files.Folder
	registry  *registry.Registry
	tests     *ruletest.Tests
	startedAt time.Time
	isStarted atomic.Bool
	// importing lets one import at a time be in memory.
	importing sync.Mutex

	// life ends at Close, which then waits for the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
}

// NewServer checks the options, and touches nothing yet.
func NewServer(options Options) (*Server, error) {
	data, err := filepath.Abs(options.Data)
	if err != nil || options.Data == "" {
		return nil, errors.Join(errors.New("the server needs a data folder"), err)
	}
	options.PushAddress, err = listen.Address(cmp.Or(options.PushAddress, listen.DefaultAddress))
	if err != nil {
		return nil, fmt.Errorf("the address for pushes: %w", err)
	}
	if options.Keys != "" {
		if err := auth.Keys(options.Keys).Check(); err != nil {
			return nil, fmt.Errorf("the folder of keys: %w", err)
		}
	}
	s := &Server{options: options, data: props.Folder(data), log: logs.New(cmp.Or(options.Log, io.Discard), filepath.Join(data, "log", "stream.log"))}
	s.prober = probe.Prober{Data: s.data, PushAddress: options.PushAddress}
	s.tracer.OnError = func(err error) { s.log.Printf(logs.Warn, "the collector of traces takes none: %v", err) }
	s.life, s.end = context.WithCancel(context.Background())
	s.routes = s.newMux()
	return s, nil
}

// Log returns the log to open the folder with, so that the route /configs can redirect that of the chains too.
func (s *Server) Log() io.Writer { return s.log }

// NoteFailure is for the folder's [host.Outcomes]. It lets a rule's status say why a row has failed.
func (s *Server) NoteFailure(failure host.Failure) {
	if !s.isStarted.Load() {
		return
	}
	if rule := s.registry.Peek(failure.Chain); rule != nil && rule.Figures != nil {
		rule.Figures.NoteFailure(failure.Node, failure.Error, s.registry.Now())
	}
}

// Start takes the place of the folder's first Reload. It brings the chains of the stored rules up to date, and then starts all the folder's.
func (s *Server) Start(folder *host.Folder) (err error) {
	s.folder, s.startedAt = folder, time.Now()
	s.files, err = files.Open(s.data)
	if err != nil {
		return err
	}
	config := registry.Config{Folder: folder, Files: s.files, Log: s.log, Now: s.options.now}
	config.Place = translate.Place{Data: s.data, PushAddress: s.options.PushAddress, AllowHosts: s.names(), Environment: s.options.Environment, IsManaged: true}
	if s.options.now == nil {
		config.Now = time.Now
	}
	s.registry, err = registry.Open(config)
	if err != nil {
		return errors.Join(err, s.files.Close())
	}
	s.tests = &ruletest.Tests{Registry: s.registry, Names: s.names()}
	s.registry.Note(tasksNote, &s.tasks.all)
	s.isStarted.Store(true)
	if s.options.now == nil {
		s.background.Go(s.keepPatrolling)
	}
	return nil
}

func (s *Server) keepPatrolling() {
	for {
		select {
		case <-s.life.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(patrolInterval).Add(patrolInterval))): // on the second, as schedules are
			s.patrol()
		}
	}
}

func (s *Server) patrol() {
	s.registry.Patrol()
	s.dumps.sampleIfDue(s.folder.Pool(), s.registry.Now())
	if err := s.tests.Expire(); err != nil {
		s.log.Printf(logs.Warn, "a rule test: %v", err)
	}
}

// Close ends the rule tests, the traces and the schedules. Call it once no request is under way, and then close the folder.
func (s *Server) Close() error {
	s.end()
	if !s.isStarted.Swap(false) {
		return nil
	}
	s.background.Wait()
	s.tracer.Close()
	defer s.log.Close()
	return errors.Join(s.tests.Close(), s.registry.Close(), s.files.Close())
}
