package api

import (
	"maps"
	"net/http"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/internal/reply"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/secret"
)

type verdict struct {
	Errors   []string   `json:"errors"`
	Warnings []string   `json:"warnings"`
	Edits    []nodeEdit `json:"edits"`
}

type nodeEdit struct {
	Node    string   `json:"node"`
	Changes []change `json:"changes"`
}

type change struct {
	Fate  string `json:"fate"`
	State string `json:"state"`
	Note  string `json:"note,omitempty"`
}

var fateNames = map[engine.Fate]string{engine.FateKept: "kept", engine.FateFresh: "fresh", engine.FateFlushed: "flushed", engine.FateDropped: "dropped"}

func describeEdit(edit engine.Edit) []change {
	changes := []change{}
	for _, c := range edit.Changes {
		changes = append(changes, change{fateNames[c.Fate], secret.Hide(c.State), secret.Hide(c.Note)})
	}
	return changes
}

func checkChain(w http.ResponseWriter, r request) error {
	definition, err := reply.Body(w, r.Request, host.MaxChainBytes)
	if err != nil {
		return err
	}
	found, answer := r.chains.Check(r.PathValue("id"), definition), verdict{[]string{}, []string{}, []nodeEdit{}}
	for _, finding := range found.Findings {
		text := secret.Hide(finding.Text)
		if finding.Severity == host.Warning {
			answer.Warnings = append(answer.Warnings, text)
		} else {
			answer.Errors = append(answer.Errors, text)
		}
	}
	for _, edit := range found.Edits {
		answer.Edits = append(answer.Edits, nodeEdit{edit.Node, describeEdit(edit.Edit)})
	}
	return reply.JSON(w, answer)
}

func resetNode(w http.ResponseWriter, r request) error {
	binding, err := r.node()
	if err != nil {
		return err
	}
	err = r.chains.Change(r.PathValue("id"), func(chain *types.RuleChain) error {
		node, ok := chain.GetNode(binding.ID)
		if !ok {
			return reply.Refuse(http.StatusConflict, "the chain's definition has no node with the id %q", binding.ID)
		}
		maps.DeleteFunc(node.Configuration, func(key string, _ any) bool { return strings.EqualFold(key, rulehost.StateVersionKey) })
		node.Configuration[rulehost.StateVersionKey] = binding.UnusedVersion()
		return nil
	})
	if err != nil {
		return err
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
