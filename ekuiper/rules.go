package ekuiper

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/internal/secret"
)

func (s *Server) ruleRoutes() routeTable {
	return routeTable{
		"GET /rules":                  s.listRules,
		"POST /rules":                 s.createRule,
		"GET /rules/{id}":             withID("id", s.getRule),
		"PUT /rules/{id}":             withID("id", s.putRule),
		"DELETE /rules/{id}":          withID("id", s.deleteRule),
		"POST /rules/{id}/start":      s.operate((*registry.Registry).Start, "start", "Rule %s was started"),
		"POST /rules/{id}/stop":       s.operate((*registry.Registry).Stop, "stop", "Rule %s was stopped."),
		"POST /rules/{id}/restart":    s.operate((*registry.Registry).Restart, "restart", "Rule %s was restarted"),
		"POST /rules/validate":        s.validateRule,
		"PUT /rules/{id}/reset_state": s.resetState,
	}
}

func (s *Server) listRules(*http.Request) (answer.Answer, error) {
	list := []map[string]any{}
	for _, rule := range s.registry.Rules() {
		list = append(list, map[string]any{
			"id": rule.ID, "name": cmp.Or(rule.Name, rule.ID), "status": rule.State, "version": rule.Version, "tags": rule.Tags,
			"trace": rule.State == registry.Running && s.tracer.IsOn(rule.ID),
		})
	}
	return answer.JSON(list)
}

func (s *Server) createRule(r *http.Request) (answer.Answer, error) {
	text, err := readBody(r)
	if err != nil {
		return refuse(err)
	}
	id, err := s.registry.Create(text)
	return created("Rule %s was created successfully.", id), err
}

// storedRule returns the rule that the path names. prefix starts its error.
func (s *Server) storedRule(r *http.Request, prefix string) (*registry.Rule, error) {
	if rule := s.registry.Rule(r.PathValue("id")); rule != nil {
		return rule, nil
	}
	return nil, answer.Errorf(answer.NotFound, "%s: Rule %s is not found.", prefix, r.PathValue("id"))
}

func (s *Server) getRule(r *http.Request, _ string) (answer.Answer, error) {
	rule, err := s.storedRule(r, "Describe rule error")
	if err != nil {
		return refuse(err)
	}
	return answer.Answer{Type: answer.TypeJSON, Body: []byte(rule.Text)}, nil
}

func (s *Server) putRule(r *http.Request, id string) (answer.Answer, error) {
	text, err := readBody(r)
	if err != nil {
		return refuse(err)
	}
	return ok("Rule %s was updated successfully.", id), answer.Prefix("Update rule error", s.registry.Put(id, text))
}

func (s *Server) deleteRule(_ *http.Request, id string) (answer.Answer, error) {
	s.tracer.Stop(id)
	return ok("Rule %s is dropped.", id), answer.Prefix("Delete rule error", s.registry.Delete(id))
}

func (s *Server) operate(do func(*registry.Registry, string) error, verb, confirmation string) handler {
	return func(r *http.Request) (answer.Answer, error) {
		return ok(confirmation, r.PathValue("id")), answer.Prefix(verb+" rule error", do(s.registry, r.PathValue("id")))
	}
}

func (s *Server) validateRule(r *http.Request) (answer.Answer, error) {
	text, err := readBody(r)
	if err != nil {
		return refuse(err)
	}
	rule, err := s.registry.Validate(text)
	if err != nil {
		return answer.Text(http.StatusUnprocessableEntity, "%s", secret.Hide(err.Error())), nil
	}
	verdict := map[string]any{"valid": true, "sources": rule.Sources}
	if len(rule.Plan.Notes) > 0 {
		verdict["notes"] = slices.Clone(rule.Plan.Notes)
	}
	return answer.JSONAsText(verdict)
}

func (s *Server) resetState(r *http.Request) (answer.Answer, error) {
	const movesOffset = 1
	var body struct {
		Type   int
		Params struct {
			StreamName string
			Input      map[string]any
		}
	}
	if err := decode(r, "Invalid body", &body); err != nil {
		return refuse(err)
	}
	if body.Type != movesOffset {
		return refuse(answer.Errorf(answer.Unclassified, "unknown stateType:%d", body.Type))
	}
	return ok("success"), s.registry.MoveOffset(r.PathValue("id"), body.Params.StreamName, body.Params.Input)
}
