package ekuiper

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
)

func (s *Server) scriptRoutes() routeTable {
	return routeTable{
		"GET /udf/javascript":         s.listScripts,
		"POST /udf/javascript":        s.createScript,
		"GET /udf/javascript/{id}":    withID("id", s.getScript),
		"PUT /udf/javascript/{id}":    withID("id", s.updateScript),
		"DELETE /udf/javascript/{id}": withID("id", s.deleteScript),
	}
}

func (s *Server) listScripts(*http.Request) (answer.Answer, error) {
	var ids []string
	s.registry.View(func(c *catalog.Catalog) { ids = sortedNames(c.Scripts) })
	return answer.JSON(ids)
}

func (s *Server) createScript(r *http.Request) (answer.Answer, error) {
	var script catalog.Script
	err := decode(r, "Invalid body: Error decoding the new javascript function json", &script)
	if err := cmp.Or(err, answer.CheckID(script.ID)); err != nil {
		return refuse(err)
	}
	return created("javascript function %s is created", script.ID), answer.Prefix("javascript function create command error", s.registry.PutScript(script, false))
}

func (s *Server) getScript(_ *http.Request, id string) (answer.Answer, error) {
	var script catalog.Script
	s.registry.View(func(c *catalog.Catalog) { script = c.Scripts[id] })
	if script.ID == "" {
		return refuse(fmt.Errorf("describe javascript function %s error: not found", id))
	}
	return answer.JSON(script)
}

func (s *Server) updateScript(r *http.Request, id string) (answer.Answer, error) {
	script := catalog.Script{ID: id}
	if err := decode(r, "Invalid body: Error decoding the javascript function json", &script); err != nil {
		return refuse(err)
	}
	if script.ID != id {
		return refuse(errors.New("Invalid body: the id is not that in the path"))
	}
	return ok("javascript function %s is updated", id), answer.Prefix("javascript function update command error", s.registry.PutScript(script, true))
}

func (s *Server) deleteScript(_ *http.Request, id string) (answer.Answer, error) {
	return ok("javascript function %s is deleted", id), answer.Prefix(fmt.Sprintf("delete javascript function %s error", id), s.registry.DeleteScript(id))
}
