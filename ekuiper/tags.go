package ekuiper

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/internal/secret"
)

const mostTags = 1000

func (s *Server) tagRoutes() routeTable {
	return routeTable{
		"PUT /rules/{id}/tags":    s.retag(func(_, given []string) []string { return given }),
		"PATCH /rules/{id}/tags":  s.retag(func(own, given []string) []string { return append(own, without(given, own)...) }),
		"DELETE /rules/{id}/tags": s.retag(without),
		"GET /rules/tags/match":   s.matchTags,
		"POST /rules/bulkstart":   s.bulk((*registry.Registry).Start, "start"),
		"POST /rules/bulkstop":    s.bulk((*registry.Registry).Stop, "stop"),
	}
}

func without(tags, unwanted []string) []string {
	return slices.DeleteFunc(tags, func(tag string) bool { return slices.Contains(unwanted, tag) })
}

// readTags takes them under keys too, as eKuiper's docs have them.
func readTags(r *http.Request) ([]string, error) {
	var body struct{ Tags, Keys []string }
	if err := decode(r, "decode body error", &body); err != nil {
		return nil, err
	}
	tags := append(append([]string{}, body.Tags...), body.Keys...)
	if len(tags) > mostTags {
		return nil, fmt.Errorf("a request takes up to %d tags", mostTags)
	}
	return tags, nil
}

func (s *Server) retag(edit func(own, given []string) []string) handler {
	return func(r *http.Request) (answer.Answer, error) {
		given, err := readTags(r)
		if err != nil {
			return refuse(err)
		}
		rule, err := s.storedRule(r, "Get rule error")
		if err != nil {
			return refuse(err)
		}
		return answer.Answer{}, s.registry.Retag(rule.ID, func(own []string) []string { return edit(own, given) })
	}
}

// tagged returns the ids of the rules that have all the tags of a request.
func (s *Server) tagged(r *http.Request) (ids []string, err error) {
	tags, err := readTags(r)
	if err != nil {
		return nil, err
	}
	for _, rule := range s.registry.Rules() {
		if rule.HasTags(tags) {
			ids = append(ids, rule.ID)
		}
	}
	return ids, nil
}

func (s *Server) matchTags(r *http.Request) (answer.Answer, error) {
	ids, err := s.tagged(r)
	if err != nil {
		return refuse(err)
	}
	return answer.JSON(struct {
		Rules []string `json:"rules,omitempty"`
	}{ids})
}

func (s *Server) bulk(do func(*registry.Registry, string) error, verb string) handler {
	type outcome struct {
		ID      string `json:"ruleId"`
		Success bool   `json:"success"`
		Error   string `json:"error,omitempty"`
	}
	return func(r *http.Request) (answer.Answer, error) {
		ids, err := s.tagged(r)
		if err != nil {
			return refuse(err)
		}
		if len(ids) == 0 {
			return refuse(fmt.Errorf("bulk %s failed: no matching rules", verb))
		}
		outcomes := make([]outcome, len(ids))
		err = s.folder.Together(func() { // so that a rule which another feeds misses nothing
			for i, id := range ids {
				outcomes[i].ID = id
				if err := do(s.registry, id); err != nil {
					outcomes[i].Error = secret.Hide(err.Error())
				}
			}
		})
		if err != nil {
			return refuse(err)
		}
		for i, o := range outcomes {
			if rule := s.registry.Rule(o.ID); o.Error == "" && rule != nil && rule.State == registry.Failed {
				outcomes[i].Error = secret.Hide(rule.Message)
			}
			outcomes[i].Success = outcomes[i].Error == ""
		}
		return answer.JSON(outcomes)
	}
}
