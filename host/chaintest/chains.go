package chaintest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint/schedule"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/host/variables"
)

// chainSet is the chains as they run for one transcript.
type chainSet struct {
	all []*host.Chain
	// entry is the id of the chain that takes what no endpoint routes.
	entry     string
	nodes     map[address]*types.RuleNode
	inlets    []*inlet
	schedules map[*host.Chain][]*types.EndpointDsl
}

// prepare returns copies of the chains that touch nothing outside the process, or all that is wrong with them.
func prepare(given []*host.Chain, environment variables.Environment, transcript *Transcript) (*chainSet, error) {
	set := &chainSet{nodes: map[address]*types.RuleNode{}, schedules: map[*host.Chain][]*types.EndpointDsl{}}
	tables := &tableFiller{transcript: transcript}
	var errs []error
	for _, original := range given {
		chain := original.Copy()
		definition := chain.Definition()
		definition.RuleChain.ID = cmp.Or(definition.RuleChain.ID, chain.Path)
		for _, node := range definition.Metadata.Nodes {
			set.nodes[address{definition.RuleChain.ID, node.Id}] = node
			if err := isolateNode(node, tables); err != nil {
				errs = append(errs, fmt.Errorf("%s: node %q: %w", chain.Path, node.Id, err))
			}
		}
		isolateEndpoints(definition)
		dropUnusedVariables(definition)
		chain.Fill(environment)
		set.all = append(set.all, chain)
	}
	if err := errors.Join(append(errs, tables.checkAllUsed(), set.inspect())...); err != nil {
		return nil, err
	}
	for _, chain := range set.all {
		set.takeEndpoints(chain)
	}
	for _, node := range set.nodes {
		if hasStandIn(node.Type) {
			node.Configuration = nil // it has been inspected, and may name an endpoint that is gone
		}
	}
	set.entry = entryFor(transcript, set.all)
	return set, nil
}

func isolateNode(node *types.RuleNode, tables *tableFiller) error {
	switch {
	case hasStandIn(node.Type):
		node.Configuration = withoutVariables(node.Configuration)
	case slices.Contains(sqlTypes, node.Type):
		deleteKeys(node.Configuration, "stateDir", "durability", "checkpointInterval")
		return tables.fill(node)
	case !slices.Contains(localTypes, node.Type) && rulego.Registry.GetComponents()[node.Type] != nil:
		return fmt.Errorf("%s has no stand-in, and is not known to stay inside the process", node.Type)
	}
	return nil
}

// isolateEndpoints leaves each endpoint that will not run only what decides how its messages enter.
func isolateEndpoints(definition *types.RuleChain) {
	for _, e := range definition.Metadata.Endpoints {
		if kind := endpointType(e); kind == memoryType || kind == schedule.Type {
			continue
		}
		e.Configuration = types.Configuration{keyArrays: setting(e.Configuration, keyArrays)}
		for _, router := range e.Routers {
			router.From.Configuration, router.To.Configuration = nil, nil
		}
	}
}

func (s *chainSet) inspect() error {
	var errs []error
	for _, chain := range s.all {
		for _, e := range chain.Definition().Metadata.Endpoints {
			if slices.ContainsFunc(e.Routers, leadsToComponent) {
				errs = append(errs, fmt.Errorf("%s: endpoint %q: a route to a component has no stand-in; put the component in a chain", chain.Path, cmp.Or(e.Id, e.Type)))
			}
		}
		for _, finding := range chain.Inspect(s.all) {
			if finding.Severity >= host.MissingChain {
				errs = append(errs, fmt.Errorf("%s: %s", chain.Path, finding.Text))
			}
		}
	}
	return errors.Join(errs...)
}

// takeEndpoints notes a chain's routes and schedules, and leaves it only the endpoints that read other chains' topics.
func (s *chainSet) takeEndpoints(chain *host.Chain) {
	definition := chain.Definition()
	var subscribers []*types.EndpointDsl
	for _, e := range definition.Metadata.Endpoints {
		switch endpointType(e) {
		case schedule.Type:
			s.schedules[chain] = append(s.schedules[chain], e)
			continue
		case memoryType:
			subscribers = append(subscribers, e)
		}
		s.inlets = append(s.inlets, &inlet{e, definition})
	}
	definition.Metadata.Endpoints = subscribers
}

// entryFor returns the id of the chain that a transcript is named for, or else of the first that has nodes.
func entryFor(transcript *Transcript, chains []*host.Chain) string {
	first := ""
	for _, chain := range chains {
		if !chain.HasNodes() {
			continue
		}
		id := chain.Definition().RuleChain.ID
		if isNamedFor(transcript.Path, chain.Path) {
			return id
		}
		first = cmp.Or(first, id)
	}
	return first
}
