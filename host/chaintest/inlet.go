package chaintest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/builtin/processor"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/schedule"
	"github.com/rulego/rulego/utils/str"
)

// keyArrays is the setting with which one of Weir's sources sends each row as an array.
const keyArrays = "arrays"

// inlet stands in for an endpoint.
type inlet struct {
	endpoint *types.EndpointDsl
	chain    *types.RuleChain
}

// endpointType returns the full name of a type that may be given by an alias.
func endpointType(e *types.EndpointDsl) string {
	if component := endpoint.Registry.GetComponents()[e.Type]; component != nil {
		return component.Type()
	}
	return e.Type
}

// leadsToComponent reports whether a router makes a node of its own, which would not come from the registry of stand-ins.
func leadsToComponent(router *types.RouterDsl) bool {
	return strings.HasPrefix(strings.TrimSpace(router.To.Path), "component:")
}

func (i *inlet) name() string { return cmp.Or(i.endpoint.Id, i.endpoint.Type) }

// deliveries has one for each router that takes the line's message.
func (i *inlet) deliveries(in *line) (deliveries []delivery) {
	match := matchers[endpointType(i.endpoint)]
	for _, router := range i.endpoint.Routers {
		message := in.message()
		if match != nil && !match(route{i.expand(router.From.Path, nil), methodOf(router)}, in, &message) {
			continue
		}
		if fmt.Sprint(setting(i.endpoint.Configuration, keyArrays)) == "true" && bytes.HasPrefix(in.data.bytes, []byte("{")) && isJSON(in.data.bytes) {
			message.SetData("[" + message.GetData() + "]")
		}
		message, goesOn := process(slices.Concat(i.endpoint.Processors, router.From.Processors), message)
		if goesOn {
			deliveries = append(deliveries, delivery{i.target(router, message), message})
		}
	}
	return deliveries
}

func (i *inlet) target(router *types.RouterDsl, message types.RuleMsg) address {
	path := strings.TrimPrefix(i.expand(router.To.Path, message.Metadata.Values()), "chain:")
	chain, node, _ := strings.Cut(path, ":")
	return address{cmp.Or(strings.TrimSpace(chain), i.chain.RuleChain.ID), strings.TrimSpace(node)}
}

// expand fills a router's path with the chain's variables and a message's metadata.
func (i *inlet) expand(path string, metadata map[string]string) string {
	values := map[string]any{}
	for key, value := range metadata {
		values[key] = value
	}
	values[types.Vars] = i.chain.RuleChain.Configuration[types.Vars]
	return str.ExecuteTemplate(path, values)
}

// request is a message as a processor sees it. It takes the methods that it has no use for from the plainest of RuleGo's.
type request struct {
	schedule.RequestMessage
	from string
}

func (r *request) From() string { return r.from }

// process runs some of RuleGo's processors, such as toHex.
func process(names []string, message types.RuleMsg) (_ types.RuleMsg, goesOn bool) {
	in := &request{from: message.Type}
	in.SetBody(message.GetBytes())
	in.SetMsg(&message)
	exchange := &endpointapi.Exchange{In: in, Out: new(schedule.ResponseMessage)}
	for _, name := range names {
		if step, found := processor.InBuiltins.Get(name); found && !step(nil, exchange) {
			return message, false
		}
	}
	return *in.GetMsg(), true
}
