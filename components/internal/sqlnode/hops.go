package sqlnode

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
)

func init() { ruleengine.BuiltinsAspects = append(ruleengine.BuiltinsAspects, new(seat)) }

// seat keeps a place for hops among a rule engine's aspects, so that only a chain with a SQL node pays for one on every hop.
type seat struct{}

// Order is before RuleGo's debug aspect, the first to outgrow a new goroutine's stack.
func (*seat) Order() int        { return 899 }
func (*seat) New() types.Aspect { return new(seat) }

// hops is the aspect around each node of a chain that has a SQL node.
type hops struct{ seat }

var (
	_ types.BeforeAspect = (*hops)(nil)
	_ types.AfterAspect  = (*hops)(nil)
	_ types.EndAspect    = (*hops)(nil)
)

// watchHops changes the list, which the engine shares.
func watchHops(aspects types.AspectList) {
	for i, aspect := range aspects {
		if _, ok := aspect.(*seat); ok {
			aspects[i] = new(hops)
		}
	}
}

func (*hops) PointCut(types.RuleContext, types.RuleMsg, string) bool { return true }

// RuleGo gives each hop, and each end, a new goroutine. Moving its stack costs more than a query does, and by its frames.
// So Before and End have frames that move it once, while it has few, to the size that a query or a completion needs.
// The arrays are in branches that never run, which saves clearing them.

func (h *hops) Before(_ types.RuleContext, msg types.RuleMsg, _ string) types.RuleMsg {
	if h == nil {
		occupy(new([3 << 10]byte)[:])
	}
	return msg
}

func (h *hops) End(_ types.RuleContext, msg types.RuleMsg, _ error, _ string) types.RuleMsg {
	if h == nil {
		occupy(new([1 << 10]byte)[:])
	}
	return msg
}

//go:noinline
func occupy([]byte) {}

// After tells an emitter of a panic in its branch, which RuleGo swallows, and ends as if all were well.
// It gets an error that is not the context's own only from RuleGo's recover, whose errors are pointers.
func (*hops) After(ctx types.RuleContext, msg types.RuleMsg, err error, _ string) types.RuleMsg {
	if err == nil || reflect.TypeOf(err).Kind() != reflect.Pointer || errors.Is(ctx.GetErr(), err) {
		return msg
	}
	if a := attemptOf(ctx.GetContext()); a != nil {
		a.panicked(fmt.Errorf("a node of its branch panicked: %w", err))
	}
	return msg
}
