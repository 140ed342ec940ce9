package source

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rulego/rulego/api/types"
	endpointapi "github.com/rulego/rulego/api/types/endpoint"
	"github.com/rulego/rulego/endpoint"

	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/rulehost/chain"
	"github.com/weirsql/weir/internal/verbatim"
)

// Register adds a kind to RuleGo's registry of endpoints, in place of any other of its type.
func Register[C any](kind Kind[C]) {
	_ = endpoint.Registry.Unregister(kind.Type) // an error means that there was none
	if err := endpoint.Registry.Register(&instance[C]{kind: &kind}); err != nil {
		panic(err)
	}
}

// instance is the endpoint as RuleGo sees it. RuleGo replaces it at each reload, so the work is its runner's.
type instance[C any] struct {
	kind     *Kind[C]
	number   int64
	host     *Host
	settings *settings

	mu     sync.Mutex
	wiring wiring
	runner *runner
}

var instances atomic.Int64

func (e *instance[C]) New() types.Node          { return &instance[C]{kind: e.kind, number: instances.Add(1)} }
func (e *instance[C]) Type() string             { return e.kind.Type }
func (e *instance[C]) Def() types.ComponentForm { return e.kind.form() }

// Id is used only if the DSL gives none. RuleGo would lose track of one of two endpoints with the same.
func (e *instance[C]) Id() string { return fmt.Sprintf("%s#%d", e.kind.Type, e.number) }

func (e *instance[C]) SetOnEvent(endpointapi.OnEvent) {}

func (e *instance[C]) OnMsg(ctx types.RuleContext, msg types.RuleMsg) {
	ctx.TellFailure(msg, fmt.Errorf("%s is an endpoint, and takes no messages", e.kind.Type))
}

// Init acquires nothing, because RuleGo never destroys an endpoint whose routers it refuses.
func (e *instance[C]) Init(config types.Config, configuration types.Configuration) (err error) {
	e.wiring.definition, _ = configuration[types.NodeConfigurationKeyRuleChainDefinition].(*types.RuleChain)
	e.host = &Host{Properties: config.Properties, place: rulehost.Place{Config: config, Type: e.kind.Type}}
	e.host.log.WriteTo(e.host.place.Warn)
	e.host.setName("", strings.TrimPrefix(e.kind.Type, types.EndpointTypePrefix))
	given := givenKeys(configuration)
	e.identify(func(dsl *types.EndpointDsl) bool {
		own := givenKeys(dsl.Configuration)
		return len(own)+len(given) == 0 || reflect.DeepEqual(own, given)
	})
	e.settings, err = e.kind.configure(configuration, e.host)
	if err != nil {
		return e.describe(err)
	}
	return nil
}

// identify finds the endpoint in its chain's definition, since RuleGo does not tell it its id.
func (e *instance[C]) identify(is func(*types.EndpointDsl) bool) {
	if definition := e.wiring.definition; definition != nil {
		all := definition.Metadata.Endpoints
		if at := slices.IndexFunc(all, func(dsl *types.EndpointDsl) bool { return dsl.Type == e.kind.Type && is(dsl) }); at >= 0 {
			e.host.setName(definition.RuleChain.ID, chain.EndpointID(all, at))
		}
	}
}

func (e *instance[C]) describe(err error) error {
	return fmt.Errorf("%s %s: %w", e.kind.Type, e.host.place.ID, err)
}

func (e *instance[C]) AddInterceptors(interceptors ...endpointapi.Process) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wiring.interceptors = slices.Concat(e.wiring.interceptors, interceptors)
	e.rewire()
}

func (e *instance[C]) AddRouter(router endpointapi.Router, _ ...any) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if router == nil || router.GetFrom() == nil {
		return "", e.describe(errors.New("a router needs a from"))
	}
	if e.runner == nil {
		e.identify(func(dsl *types.EndpointDsl) bool { return slices.Contains(dsl.Routers, router.Definition()) })
	}
	if err := cmp.Or(router.Err(), e.checkPath(router.FromToString())); err != nil {
		return "", e.describe(err)
	}
	for n := 1; router.GetId() == ""; n++ {
		id := router.FromToString()
		if n > 1 || id == "" {
			id = fmt.Sprintf("%s#%d", id, n)
		}
		if e.wiring.index(id) < 0 {
			router.SetId(id)
		}
	}
	e.wiring.remove(router.GetId())
	e.wiring.routes = append(slices.Clip(e.wiring.routes), newRoute(router, e.kind.PathLabel != ""))
	e.rewire()
	return router.GetId(), nil
}

func (e *instance[C]) checkPath(path string) error {
	switch {
	case e.kind.PathLabel != "" && path == "":
		return fmt.Errorf("a router needs a from.path: its %s", strings.ToLower(e.kind.PathLabel))
	case e.kind.CheckPath != nil:
		return e.kind.CheckPath(verbatim.Restore(path))
	}
	return nil
}

func (e *instance[C]) RemoveRouter(id string, _ ...any) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.wiring.remove(id) {
		return e.describe(fmt.Errorf("there is no router %q", id))
	}
	e.rewire()
	return nil
}

func (e *instance[C]) rewire() {
	if e.runner != nil {
		e.runner.rewire(e.wiring)
	}
}

// Start does not wait for a server, so a chain loads while that is down.
func (e *instance[C]) Start() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.runner != nil {
		return nil
	}
	if e.wiring.definition != nil && len(e.wiring.routes) == 0 {
		e.host.Warnf("it has no routers, so it reads nothing")
	}
	e.runner = adoptOrStart(e.host, e.settings, e.wiring)
	return nil
}

func (e *instance[C]) Destroy() {
	e.mu.Lock()
	r := e.runner
	e.runner = nil
	e.mu.Unlock()
	if r != nil {
		rulehost.Release(r.wiring.Load().holder(), r.key(), r)
	}
}
