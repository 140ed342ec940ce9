package ekuiper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/probe"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/secret"
)

// mostProbes is how many connections a list tries at once.
const mostProbes = 16

func (s *Server) connectionRoutes() routeTable {
	return routeTable{
		"GET /connections":         s.listConnections,
		"POST /connections":        s.createConnection,
		"GET /connections/{id}":    withID("id", s.getConnection),
		"PUT /connections/{id}":    withID("id", s.updateConnection),
		"DELETE /connections/{id}": withID("id", s.deleteConnection),
	}
}

type connectionStatus struct {
	catalog.Connection
	IsNamed bool   `json:"isNamed"`
	Status  string `json:"status"`
	Err     string `json:"err,omitempty"`
	Users   int    `json:"refCount,omitempty"`
}

// try connects, since each rule has connections of its own and none is held for the name.
func (s *Server) try(ctx context.Context, c catalog.Connection) connectionStatus {
	tried := connectionStatus{Connection: c, IsNamed: true, Status: "connected", Users: len(s.registry.UsersOf(c.ID))}
	if err := s.prober.Try(ctx, c.Type, c.Props); err != nil {
		tried.Status, tried.Err = "disconnected", secret.Hide(err.Error())
	}
	return tried
}

func (s *Server) listConnections(r *http.Request) (answer.Answer, error) {
	named := s.namedConnections()
	list := make([]connectionStatus, len(named))
	var probes errgroup.Group
	probes.SetLimit(mostProbes)
	for i, id := range sortedNames(named) {
		probes.Go(func() error {
			list[i] = s.try(r.Context(), named[id])
			return nil
		})
	}
	_ = probes.Wait() // none fails
	if all, _ := strconv.ParseBool(r.URL.Query().Get("forceAll")); all {
		list = append(list, s.connectionsOfRules()...)
	}
	return answer.JSONAsText(list)
}

func (s *Server) connectionsOfRules() (list []connectionStatus) {
	for _, rule := range slices.DeleteFunc(s.registry.Rules(), func(rule *registry.Rule) bool { return rule.State != registry.Running }) {
		rule.Figures.Update(s.folder.Pool(), s.registry.Now())
		for _, c := range rule.Figures.Connections() {
			own := connectionStatus{Connection: catalog.Connection{ID: rule.ID + "-" + c.Step, Type: c.Type, Props: catalog.Props{}}, Status: "connecting", Err: c.Fault, Users: 1}
			if c.IsConnected {
				own.Status = "connected"
			} else if c.Fault != "" {
				own.Status = "disconnected"
			}
			if probe.Knows(c.Type) {
				list = append(list, own)
			}
		}
	}
	return list
}

// namedConnections returns the stored ones, and those that the environment defines.
func (s *Server) namedConnections() map[string]catalog.Connection {
	named := map[string]catalog.Connection{}
	for _, connector := range translate.SourceTypes() {
		for id, properties := range translate.ConnectionDefaults(connector, s.options.Environment) {
			named[id] = catalog.Connection{ID: id, Type: connector, Props: properties}
		}
	}
	s.registry.View(func(c *catalog.Catalog) { maps.Copy(named, c.Connections) })
	return named
}

func (s *Server) connection(id string) (found catalog.Connection, err error) {
	found = s.namedConnections()[id]
	if found.ID == "" {
		err = fmt.Errorf("connection %s not existed", id)
	}
	return found, err
}

func (s *Server) getConnection(r *http.Request, id string) (answer.Answer, error) {
	c, err := s.connection(id)
	if err != nil {
		return refuse(err)
	}
	return answer.JSON(s.try(r.Context(), c))
}

func (s *Server) putConnection(c catalog.Connection, replaces bool) error {
	switch {
	case c.Type == "":
		return errors.New("connection id and type should be defined")
	case !probe.Knows(c.Type):
		return fmt.Errorf("unknown connection type %.50q: Weir has mqtt, edgex, kafka, sql, nng, websocket and httppush", c.Type)
	case c.Props == nil:
		c.Props = catalog.Props{}
	}
	return s.registry.PutConnection(c, replaces)
}

func (s *Server) createConnection(r *http.Request) (answer.Answer, error) {
	var c catalog.Connection
	if err := decode(r, "Invalid body", &c); err != nil {
		return refuse(err)
	}
	if err := answer.CheckID(c.ID); err != nil {
		return refuse(err)
	}
	return created("success"), answer.Prefix("create connection failed", s.putConnection(c, false))
}

func (s *Server) updateConnection(r *http.Request, id string) (answer.Answer, error) {
	var c catalog.Connection
	if err := decode(r, "Invalid body", &c); err != nil {
		return refuse(err)
	}
	c.ID = id
	return ok("success"), answer.Prefix("update connection failed", s.putConnection(c, true))
}

func (s *Server) deleteConnection(_ *http.Request, id string) (answer.Answer, error) {
	return ok("success"), answer.Prefix("drop connection failed", s.registry.DeleteConnection(id))
}
