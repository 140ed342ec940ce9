package translate

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/topic"
)

const publishType, memoryType = "x/streamPublish", "endpoint/streamMemory"

// AwaitReaders makes each node that publishes wait for those of the chains that subscribe to it. A host may then load them in any order.
func AwaitReaders(chains []Chain) (_ []Chain, err error) {
	definitions := make([]*definition, len(chains))
	for i, c := range chains {
		definitions[i], err = c.definition()
		if err != nil {
			return nil, err
		}
	}
	linked := make([]Chain, len(chains))
	for i, d := range definitions {
		for _, n := range d.Metadata.Nodes {
			if readers := n.readersAmong(definitions); len(readers) > 0 {
				n.Configuration["waitFor"] = readers
			}
		}
		linked[i], err = d.chain()
		if err != nil {
			return nil, err
		}
	}
	return linked, nil
}

func (c Chain) definition() (*definition, error) {
	d, decoder := new(definition), json.NewDecoder(bytes.NewReader(c.JSON))
	decoder.UseNumber()
	return d, decoder.Decode(d)
}

// readersAmong returns the ids of the enabled chains that may hear what a node publishes.
func (n node) readersAmong(definitions []*definition) (ids []string) {
	if n.Type != publishType {
		return nil
	}
	name, _ := n.Configuration["topic"].(string)
	start, _, isTemplate := strings.Cut(name, "{{")
	mayMatch := func(r router) bool {
		filter := topic.Filter(r.From.Path)
		return isTemplate && filter.MatchesUnder(start) || filter.Matches(name)
	}
	hears := func(endpoint node) bool {
		return endpoint.Type == memoryType && slices.ContainsFunc(endpoint.Routers, mayMatch)
	}
	for _, d := range definitions {
		if !d.RuleChain.Disabled && slices.ContainsFunc(d.Metadata.Endpoints, hears) {
			ids = append(ids, d.RuleChain.ID)
		}
	}
	return ids
}
