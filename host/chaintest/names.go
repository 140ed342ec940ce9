package chaintest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/keys"
)

// address is that of a node. With no node, it stands for the chain's first.
type address struct{ chain, node string }

func addressOf(ctx types.RuleContext) address {
	return address{ctx.RuleChain().GetNodeId().Id, ctx.GetSelfId()}
}

func (a address) String() string { return strings.TrimSuffix(a.chain+":"+a.node, ":") }

// isCalled reports whether name is the node's id, alone or after its chain's.
func (a address) isCalled(name string) bool { return name == a.node || name == a.String() }

func (s *chainSet) named(name string) (found []address) {
	for a := range s.nodes {
		if a.isCalled(name) {
			found = append(found, a)
		}
	}
	return found
}

// shortName returns a node's id, after that of its chain if another chain has the same.
func (s *chainSet) shortName(a address) string {
	if len(s.named(a.node)) > 1 {
		return a.String()
	}
	return a.node
}

// find returns the one node that a transcript means by a name.
func (s *chainSet) find(name string) (address, error) {
	found := s.named(name)
	if len(found) == 1 {
		return found[0], nil
	}
	var names []string
	for a := range s.nodes {
		if len(found) == 0 || a.isCalled(name) {
			names = append(names, s.shortName(a))
		}
	}
	slices.Sort(names)
	if len(found) > 1 {
		return address{}, fmt.Errorf("several chains have a node %q; write %s", name, strings.Join(names, " or "))
	}
	return address{}, fmt.Errorf("there is no node %q; %s", name, keys.Advice(name, "nodes", names))
}

// findTarget reads the value of to=, which names a node, or else a chain.
func (s *chainSet) findTarget(name string) (address, error) {
	for a := range s.nodes {
		if a.chain == name && len(s.named(name)) == 0 {
			return address{chain: name}, nil
		}
	}
	return s.find(name)
}

// checkNames refuses a transcript that names a node which the chains lack.
func (s *chainSet) checkNames(transcript *Transcript) error {
	for _, step := range transcript.steps {
		for _, l := range append([]*line{step.line}, step.expected...) {
			if err := s.checkNode(l); err != nil {
				return transcript.errorAt(l.number, err)
			}
		}
	}
	return nil
}

func (s *chainSet) checkNode(l *line) error {
	if l.settings[keyNode] == "" {
		return nil
	}
	at, err := s.find(l.settings[keyNode])
	if err == nil && l.verb == verbReply && !hasStandIn(s.nodes[at].Type) {
		return errors.New("this node runs as it is; only the stand-in of one that reaches a server takes a reply")
	}
	return err
}
