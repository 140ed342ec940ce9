// Package ruletest runs trials of rules. Each is a temporary rule, whose results go to its clients as server-sent events.
package ruletest

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/listen"
	"github.com/weirsql/weir/sinks/streamtolog"
)

const (
	lifetime  = 10 * time.Minute
	mostTests = 16
)

// Request is the body that creates a test.
type Request struct {
	ID        string                    `json:"id"`
	SQL       string                    `json:"sql"`
	Mocks     map[string]translate.Mock `json:"mockSource"`
	SinkProps catalog.Props             `json:"sinkProps"`
}

// Tests are those of one server. They are safe for concurrent use.
type Tests struct {
	Registry *registry.Registry
	// Names are the hosts that a client may name, besides the listener's own address.
	Names []string

	mu   sync.Mutex
	byID map[string]*test
}

type test struct {
	rule    string
	endsAt  time.Time
	events  *events
	served  *listen.Served
	release func()
}

// Create checks a test, in place of any with the same id, and returns the port of its events.
func (t *Tests) Create(request Request) (port int, err error) {
	if err := answer.CheckID(request.ID); err != nil {
		return 0, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.end(request.ID); err != nil {
		return 0, err
	}
	if len(t.byID) >= mostTests {
		return 0, fmt.Errorf("there are %d rule tests already, so delete one first", mostTests)
	}
	if request.SinkProps == nil {
		request.SinkProps = catalog.Props{}
	}
	one := &test{rule: "ruletest-" + rand.Text()[:8], endsAt: t.Registry.Now().Add(lifetime), events: newEvents()}
	text, _ := json.Marshal(catalog.Rule{ // it came from JSON
		ID: one.rule, Name: "Rule test " + request.ID, SQL: request.SQL,
		Actions: []map[string]catalog.Props{{"log": request.SinkProps}}, Options: catalog.Props{"sendError": true},
	})
	if err := t.Registry.CreateTest(string(text), request.Mocks); err != nil {
		return 0, answer.Errorf(answer.Unclassified, "fail to run rule %s: %w", request.ID, err)
	}
	route := listen.Route{Address: t.Registry.Place.PushAddress, Method: http.MethodGet, Path: "/test/" + request.ID, Names: t.Names, Handler: one.events}
	one.served, err = listen.Serve(route)
	if err != nil {
		return 0, errors.Join(err, t.Registry.Delete(one.rule))
	}
	one.release = streamtolog.Divert(translate.ChainID(one.rule), one.events.publish)
	if t.byID == nil {
		t.byID = map[string]*test{}
	}
	t.byID[request.ID] = one
	return one.served.Addr().Port, nil
}

// Start runs a test.
func (t *Tests) Start(id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[id] == nil {
		return fmt.Errorf("try to start test rule %.100s but it is not found", id)
	}
	return t.Registry.Start(t.byID[id].rule)
}

// End removes a test, if there is one.
func (t *Tests) End(id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.end(id)
}

func (t *Tests) end(id string) error {
	one := t.byID[id]
	if one == nil {
		return nil
	}
	delete(t.byID, id)
	one.served.Close()
	one.events.close() // first, since the stop gives the results of windows that are still open
	defer one.release()
	return t.Registry.Delete(one.rule)
}

// Expire removes the tests that are ten minutes old.
func (t *Tests) Expire() error { return t.endBy(t.Registry.Now()) }

// Close removes them all.
func (t *Tests) Close() error { return t.endBy(t.Registry.Now().Add(lifetime)) }

func (t *Tests) endBy(deadline time.Time) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, one := range t.byID {
		if !one.endsAt.After(deadline) {
			err = errors.Join(err, t.end(id))
		}
	}
	return err
}
