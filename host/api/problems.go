package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/secret"
)

// problem is something wrong with a chain, or a likely cause of its silence.
type problem struct {
	Kind       string `json:"kind"`
	Severity   string `json:"severity"`
	Node       string `json:"node,omitempty"`
	Text       string `json:"text"`
	Subject    string `json:"subject,omitempty"`
	Suggestion string `json:"suggestion,omitempty"`
	Count      int64  `json:"count,omitempty"`
}

const (
	severe = "error"
	mild   = "warning"
)

// problemsOf takes why the chain, or the latest change to its file, was refused, if it was.
func problemsOf(s *chainStatus, refusal error) []problem {
	problems := []problem{}
	if refusal != nil {
		cause, text := secret.Hide(refusal.Error()), "The chain cannot run: "
		if s.State == "running" {
			text = "The chain runs as it was before its file changed: "
		}
		problems = append(problems, problem{Kind: "not_loaded", Severity: severe, Text: text + cause, Subject: cause})
	}
	if s.State != "running" {
		return problems
	}
	for _, node := range s.Nodes {
		for _, p := range slices.Concat(node.faults(), node.doubts()) {
			p.Node = node.ID
			problems = append(problems, p)
		}
	}
	if len(problems) == 0 && s.hasHadNoInput() {
		problems = append(problems, problem{Kind: "no_input", Severity: mild, Text: "No row has arrived yet."})
	}
	slices.SortStableFunc(problems, func(a, b problem) int { return strings.Compare(a.Severity, b.Severity) })
	return problems
}

func (s *chainStatus) hasHadNoInput() bool {
	isCounted := func(n *nodeStatus) bool { return n.In != nil }
	return slices.ContainsFunc(s.Nodes, isCounted) && !slices.ContainsFunc(s.Nodes, func(n *nodeStatus) bool { return isCounted(n) && *n.In > 0 })
}

func (n *nodeStatus) faults() (problems []problem) {
	for cause := range strings.Lines(n.Fault) {
		p := problem{Kind: "node_fault", Severity: severe, Subject: strings.TrimSpace(cause)}
		p.Text = fmt.Sprintf("Node %q has a fault: %s", n.ID, p.Subject)
		switch n.Role {
		case roleSource:
			p.Kind, p.Text = "source_away", fmt.Sprintf("Source %q gives nothing: %s", n.ID, p.Subject)
		case roleSink:
			p.Kind, p.Text = "sink_away", fmt.Sprintf("Sink %q cannot write: %s", n.ID, p.Subject)
		}
		problems = append(problems, p)
	}
	if q := n.Query; q != nil && q.DeadLetters > 0 {
		text := fmt.Sprintf("A sink has refused %d of the messages of node %q. They are kept as dead letters.", q.DeadLetters, n.ID)
		problems = append(problems, problem{Kind: "dead_letters", Severity: severe, Text: text, Count: int64(q.DeadLetters)})
	}
	return problems
}

// leastShare is the part of its rows that a node must have rejected for that to be named. The odd bad row is no problem.
const leastShare = 0.01

func (n *nodeStatus) doubts() (problems []problem) {
	if q := n.Query; q != nil {
		for _, field := range q.MissingFields {
			text := fmt.Sprintf("Node %q reads the field %s, which no row has had.", n.ID, field.Name)
			if field.Nearest != "" {
				text += fmt.Sprintf(" Did you mean %s?", field.Nearest)
			}
			problems = append(problems, problem{Kind: "missing_field", Severity: mild, Text: text, Subject: field.Name, Suggestion: field.Nearest, Count: field.Rows})
		}
		for _, expression := range slices.Sorted(maps.Keys(q.InvalidValues)) {
			if count := q.InvalidValues[expression]; n.matters(count) {
				text := fmt.Sprintf("In node %q, %s has met a value of the wrong type, or a division by zero, in %d rows.", n.ID, expression, count)
				problems = append(problems, problem{Kind: "invalid_values", Severity: mild, Text: text, Subject: expression, Count: count})
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(n.Rejected)) {
		if count := n.Rejected[reason]; n.matters(count) && n.Role != roleSink { // what a sink refuses is a dead letter
			text := fmt.Sprintf("Node %q has rejected %d of %d as %s.", n.ID, count, *n.In, reason)
			problems = append(problems, problem{Kind: "rejections", Severity: mild, Text: text, Subject: string(reason), Count: count})
		}
	}
	return problems
}

func (n *nodeStatus) matters(count int64) bool {
	return n.In != nil && float64(count) >= leastShare*float64(*n.In)
}
