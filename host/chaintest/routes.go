package chaintest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/keys"
)

// delivery is a message on its way into a chain.
type delivery struct {
	to      address
	message types.RuleMsg
}

// route returns what an in line sends where. It returns nothing if no endpoint takes its topic.
func (s *chainSet) route(in *line) ([]delivery, error) {
	if name := in.settings[keyTo]; name != "" {
		to, err := s.findTarget(name)
		return []delivery{{to, in.message()}}, err
	}
	if in.settings[keyVia] == "" && (in.settings[keyTopic] == "" || len(s.inlets) == 0) {
		return []delivery{{address{chain: s.entry}, in.message()}}, nil
	}
	choosy, others, err := s.inletsFor(in.settings[keyVia])
	if err != nil {
		return nil, err
	}
	var deliveries []delivery
	for _, i := range choosy {
		deliveries = append(deliveries, i.deliveries(in)...)
	}
	switch {
	case len(deliveries) > 0 || len(others) == 0:
		return deliveries, nil
	case len(others) > 1:
		return nil, fmt.Errorf("several endpoints could give this message; add via=%s or via=%s", others[0].name(), others[1].name())
	}
	return others[0].deliveries(in), nil
}

// inletsFor returns the endpoints of a name, or with none all: those that choose their messages by topic, and the others.
func (s *chainSet) inletsFor(name string) (choosy, others []*inlet, _ error) {
	var names []string
	for _, i := range s.inlets {
		names = append(names, i.name())
		switch {
		case name != "" && name != i.name():
		case matchers[endpointType(i.endpoint)] != nil:
			choosy = append(choosy, i)
		default:
			others = append(others, i)
		}
	}
	switch {
	case len(names) == 0:
		return nil, nil, errors.New("via= names an endpoint, but the files given have none that takes messages")
	case name != "" && !slices.Contains(names, name):
		return nil, nil, fmt.Errorf("there is no endpoint %q; %s", name, keys.Advice(name, "endpoints", names))
	}
	return choosy, others, nil
}

// describeRoutes explains why a message was not routed.
func (s *chainSet) describeRoutes() string {
	var paths []string
	for _, i := range s.inlets {
		for _, router := range i.endpoint.Routers {
			paths = append(paths, strings.TrimSpace(methodOf(router)+" "+i.expand(router.From.Path, nil)))
		}
	}
	return "the endpoints take only " + cmp.Or(strings.Join(paths, ", "), "what a router names")
}

// message returns that of an in line, as it is with no endpoint.
func (l *line) message() types.RuleMsg {
	message := host.Input{Topic: l.settings[keyTopic], Type: l.settings[keyType], Data: l.data.bytes}.Message()
	message.DataType = l.data.kind
	for key, value := range l.metadata {
		message.Metadata.PutValue(key, value)
	}
	return message
}
