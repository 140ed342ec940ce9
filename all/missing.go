//go:build no_kafka || no_redis

package all

import (
	"fmt"
	"strings"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"
)

// refuseTypes makes a chain with a node or an endpoint of these types fail to load with the cause, in any host.
// Registering fails for a type whose package the program imports by itself, and that one stays.
func refuseTypes(cause error, names ...string) {
	for _, name := range names {
		m := &missing{name: name, cause: fmt.Errorf("%s is missing: %w", name, cause)}
		if strings.HasPrefix(name, types.EndpointTypePrefix) {
			_ = endpoint.Registry.Register(m)
		} else {
			_ = rulego.Registry.Register(m)
		}
	}
}

// missing takes the place of a node or an endpoint that a build tag has left out. Its Init fails.
type missing struct {
	name  string
	cause error
}

func (m *missing) New() types.Node { return m }
func (m *missing) Type() string    { return m.name }
func (m *missing) Id() string      { return m.name }

func (m *missing) Def() types.ComponentForm {
	return types.ComponentForm{Label: m.name, Category: "stream", Desc: m.cause.Error(), Disabled: true}
}

func (m *missing) Init(types.Config, types.Configuration) error   { return m.cause }
func (m *missing) OnMsg(ctx types.RuleContext, msg types.RuleMsg) { ctx.TellFailure(msg, m.cause) }
func (m *missing) Start() error                                   { return m.cause }
func (*missing) Destroy()                                         {}

func (m *missing) AddRouter(endpointapi.Router, ...any) (string, error) { return "", m.cause }
func (m *missing) RemoveRouter(string, ...any) error                    { return m.cause }
func (*missing) AddInterceptors(...endpointapi.Process)                 {}
func (*missing) SetOnEvent(endpointapi.OnEvent)                         {}
