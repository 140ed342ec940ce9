package ekuiper

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/ruletest"
	"github.com/weirsql/weir/ekuiper/internal/trace"
	"github.com/weirsql/weir/internal/stream"
)

func (s *Server) testRoutes() routeTable {
	return routeTable{
		"POST /ruletest": s.createTest,
		"POST /ruletest/{id}/start": func(r *http.Request) (answer.Answer, error) {
			return ok("Test rule %s was started", r.PathValue("id")), answer.Prefix("start rule error", s.tests.Start(r.PathValue("id")))
		},
		"DELETE /ruletest/{id}": func(r *http.Request) (answer.Answer, error) {
			return ok("Test rule %s was stopped.", r.PathValue("id")), s.tests.End(r.PathValue("id"))
		},
	}
}

func (s *Server) createTest(r *http.Request) (answer.Answer, error) {
	var request ruletest.Request
	if err := decode(r, "fail to parse rule definition", &request); err != nil {
		return refuse(err)
	}
	port, err := s.tests.Create(request)
	if err != nil {
		return refuse(err)
	}
	return answer.JSONAsText(map[string]any{"id": request.ID, "port": port})
}

func (s *Server) traceRoutes() routeTable {
	return routeTable{
		"POST /rules/{id}/trace/start": s.startTrace,
		"POST /rules/{id}/trace/stop":  s.stopTrace,
		"POST /tracer":                 s.setCollector,
		"GET /trace/rule/{id}":         s.listTraces,
		"GET /trace/{id}":              s.getTrace,
	}
}

func (s *Server) traceable(r *http.Request) (*registry.Rule, error) {
	rule := s.registry.Rule(r.PathValue("id"))
	if rule == nil {
		return nil, fmt.Errorf("rule %s isn't existed", r.PathValue("id"))
	}
	if s.jobOf(rule) == nil {
		return nil, fmt.Errorf("rule %s set trace failed due to rule didn't started", cmp.Or(rule.Name, rule.ID))
	}
	return rule, nil
}

func (s *Server) startTrace(r *http.Request) (answer.Answer, error) {
	var body struct{ Strategy string }
	if err := decode(r, "Invalid body: Error decoding json", &body); err != nil {
		return refuse(err)
	}
	rule, err := s.traceable(r)
	if err != nil {
		return refuse(err)
	}
	strategy := cmp.Or(strings.ToLower(body.Strategy), "always")
	if strategy != "always" && strategy != "head" {
		return refuse(errors.New("strategy must be always or head"))
	}
	s.tracer.Start(trace.Target{
		Rule: rule.ID, Source: rule.Sources[0], Query: rule.Figures.Projection(), IsWindowed: rule.Figures.HasWindow(), NeedsParent: strategy == "head",
		Job: func() *stream.Job { return s.jobOf(s.registry.Peek(rule.ID)) },
	})
	return answer.Answer{}, nil
}

func (s *Server) stopTrace(r *http.Request) (answer.Answer, error) {
	s.tracer.Stop(r.PathValue("id"))
	_, err := s.traceable(r)
	return answer.Answer{}, err
}

func (s *Server) setCollector(r *http.Request) (answer.Answer, error) {
	var body struct {
		Action  string
		Service string `json:"service_name"`
		URL     string `json:"collector_url"`
	}
	if err := decode(r, "Invalid body", &body); err != nil {
		return refuse(err)
	}
	switch body.Action {
	case "start":
		return ok("success"), s.tracer.SetCollector(cmp.Or(body.URL, "localhost:4318"), cmp.Or(body.Service, "kuiperd-service"))
	case "stop", "":
		return ok("success"), s.tracer.SetCollector("", "")
	}
	return refuse(errors.New("action must be start or stop"))
}

func (s *Server) listTraces(r *http.Request) (answer.Answer, error) {
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit")) // anything else is no limit
	return answer.JSON(s.tracer.IDs(r.PathValue("id"), limit))
}

func (s *Server) getTrace(r *http.Request) (answer.Answer, error) {
	root, exists := s.tracer.Trace(r.PathValue("id"))
	if !exists {
		return answer.Text(http.StatusNotFound, "Not Found\n"), nil
	}
	return answer.JSON(root)
}
