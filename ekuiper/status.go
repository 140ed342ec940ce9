package ekuiper

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/describe"
	"github.com/weirsql/weir/ekuiper/internal/probe"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/status"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream"
)

func (s *Server) statusRoutes() routeTable {
	return routeTable{
		"GET /rules/{id}/status":     s.withRule("get rule status error", s.getStatus),
		"GET /v2/rules/{id}/status":  s.withRule("get rule status error", s.getStatusV2),
		"GET /rules/status/all":      s.getAllStatus,
		"GET /rules/{id}/topo":       s.withRule("get rule topo error", getTopology),
		"GET /rules/{id}/schema":     s.withRule("get rule schema error", s.getColumns),
		"GET /rules/{id}/explain":    s.explain,
		"GET /rules/{id}/scantables": s.getScanTables,
		"GET /rules/usage/cpu":       s.getUsage,
	}
}

// withRule finds the rule that the path names. prefix starts every error.
func (s *Server) withRule(prefix string, handle func(*registry.Rule) (answer.Answer, error)) handler {
	return func(r *http.Request) (answer.Answer, error) {
		rule := s.registry.Rule(r.PathValue("id"))
		if rule == nil {
			return refuse(answer.Errorf(answer.NotFound, "%s: Rule %s is not found", prefix, r.PathValue("id")))
		}
		a, err := handle(rule)
		return a, answer.Prefix(prefix, err)
	}
}

func (s *Server) statusOf(rule *registry.Rule) []status.Metric {
	now, next := s.registry.Now(), int64(0)
	if rule.IsTriggered() {
		next = status.Millis(rule.Schedule.Next(now))
	}
	members := []status.Metric{
		{Name: "status", Value: rule.State}, {Name: "message", Value: secret.Hide(rule.Message)},
		{Name: "lastStartTimestamp", Value: status.Millis(rule.Started)}, {Name: "lastStopTimestamp", Value: status.Millis(rule.Stopped)},
		{Name: "nextStartTimestamp", Value: next},
	}
	if rule.Figures == nil {
		return members
	}
	if rule.State == registry.Running {
		rule.Figures.Update(s.folder.Pool(), now)
		rule.Figures.TryIdleSinks(s.trySink, now)
	}
	rule.Figures.Update(s.folder.Pool(), now)
	return append(members, rule.Figures.Metrics()...)
}

// trySink takes a sink that has no connection, such as a file, for connected.
func (s *Server) trySink(action translate.Action) error {
	const patience = time.Second
	if !probe.Knows(action.Type) {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.life, patience)
	defer cancel()
	return s.prober.Try(ctx, action.Type, action.Properties)
}

// getStatus keeps the members in order, a line each.
func (s *Server) getStatus(rule *registry.Rule) (answer.Answer, error) {
	var lines [][]byte
	for _, member := range s.statusOf(rule) {
		name, _ := json.Marshal(member.Name) // neither text nor an integer fails
		value, _ := json.Marshal(member.Value)
		lines = append(lines, fmt.Appendf(nil, "  %s: %s", name, value))
	}
	return answer.Answer{Type: answer.TypeJSON, Body: fmt.Appendf(nil, "{\n%s\n}", bytes.Join(lines, []byte(",\n")))}, nil
}

func (s *Server) getStatusV2(rule *registry.Rule) (answer.Answer, error) {
	members := map[string]any{}
	for _, member := range s.statusOf(rule) {
		members[member.Name] = member.Value
	}
	return answer.JSONAsText(members)
}

func (s *Server) getAllStatus(*http.Request) (answer.Answer, error) {
	type summary struct {
		Status        registry.State `json:"status"`
		LastException string         `json:"last_exception"`
		Exceptions    int64          `json:"exceptions_total"`
	}
	all := map[string]summary{}
	for _, rule := range s.registry.Rules() {
		one := summary{Status: rule.State}
		if rule.State == registry.Running {
			rule.Figures.Update(s.folder.Pool(), s.registry.Now())
			one.LastException, one.Exceptions = rule.Figures.LastException()
		}
		all[rule.ID] = one
	}
	return answer.JSON(all)
}

// getUsage gives the milliseconds that each running rule has taken in the last 30 seconds.
func (s *Server) getUsage(*http.Request) (answer.Answer, error) {
	all := map[string]int64{}
	for _, rule := range s.registry.Rules() {
		if rule.State == registry.Running {
			rule.Figures.Sample(s.folder.Pool(), s.registry.Now())
			all[rule.ID] = status.RoundUp(rule.Figures.Usage(), time.Millisecond)
		}
	}
	return answer.JSON(all)
}

func neverStarted(rule *registry.Rule) error {
	return answer.Errorf(answer.General, "Fail to get rule %s's topo, make sure the rule has been started before", rule.ID)
}

func getTopology(rule *registry.Rule) (answer.Answer, error) {
	if rule.Figures == nil {
		return refuse(neverStarted(rule))
	}
	return answer.JSON(rule.Figures.Topology())
}

func (s *Server) getColumns(rule *registry.Rule) (answer.Answer, error) {
	if rule.State != registry.Running {
		return refuse(neverStarted(rule))
	}
	columns := map[string]describe.Property{}
	for i, name := range rule.Plan.Compiled.Columns() {
		columns[name] = describe.Property{HasIndex: true, Index: i}
	}
	return answer.JSON(columns)
}

func (s *Server) explain(r *http.Request) (answer.Answer, error) {
	const prefix = "explain rules error"
	rule, err := s.storedRule(r, prefix)
	if err != nil {
		return refuse(err)
	}
	if rule.State != registry.Running {
		rule, err = s.registry.Translated(rule)
	}
	if err != nil {
		return refuse(answer.Prefix(prefix, err))
	}
	return ok("%s", describe.Plan(secret.Hide(rule.Plan.Compiled.Explain()))), nil
}

// jobOf returns that of a rule's SQL node, or nil if the rule does not run. The rule may be nil.
func (s *Server) jobOf(rule *registry.Rule) *stream.Job {
	if rule == nil || rule.State != registry.Running {
		return nil
	}
	if _, query := rule.Figures.Query(s.folder.Pool()); query != nil {
		return query.Job
	}
	return nil
}

func (s *Server) getScanTables(r *http.Request) (answer.Answer, error) {
	const mostBytes = 16 << 20
	type row struct {
		Emitter string          `json:"emitter"`
		Content json.RawMessage `json:"content"`
	}
	id := r.PathValue("id")
	rule := s.registry.Rule(id)
	job := s.jobOf(rule)
	switch {
	case rule == nil:
		return refuse(answer.Errorf(answer.NotFound, "failed to get topology for rule %s: Rule %[1]s is not found", id))
	case job == nil:
		return refuse(fmt.Errorf("failed to get topology for rule %s: topology not initialized, rule may not have been started", id))
	case len(rule.Figures.ScanTables()) == 0:
		return refuse(fmt.Errorf("scan table error: join node is not found for %s", id))
	}
	var rows []row
	size := 0
	for held := range job.TableRows {
		if size > mostBytes {
			return refuse(fmt.Errorf("scan table error: the rows are over the limit of %d MiB", mostBytes>>20))
		}
		if slices.Contains(rule.Figures.ScanTables(), held.Stream) {
			rows, size = append(rows, row{held.Stream, slices.Clone(held.JSON)}), size+len(held.JSON)
		}
	}
	if rows == nil {
		return refuse(errors.New("scan table error: unable to find tuples for the given scan table"))
	}
	return answer.JSON(rows)
}
