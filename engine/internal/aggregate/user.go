package aggregate

import (
	"encoding"
	"errors"
	"fmt"

	"github.com/rulego/streamsql/functions"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/scalar"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/value"
)

// Mergeable is a user's aggregate that needs no log of its values.
type Mergeable interface {
	functions.AggregatorFunction
	Merge(other functions.AggregatorFunction)
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func isUserAggregate(function functions.Function) bool {
	_, ok := function.(functions.AggregatorFunction)
	return ok || function.GetType() == functions.TypeAggregation
}

// userFactory makes instances of a user's aggregate. It holds the prototype
// itself, so that removing it from the registry leaves the query running.
type userFactory struct {
	prototype  functions.AggregatorFunction
	parameters []any
}

func (f userFactory) instance() (functions.AggregatorFunction, error) {
	instance := f.prototype.New()
	if instance == nil {
		return nil, errors.New("its New method returned nil")
	}
	if parameterized, ok := instance.(functions.ParameterizedFunction); ok {
		return instance, parameterized.Init(f.parameters)
	}
	return instance, nil
}

func (s *Spec) bindUser(call *syntax.Call, function functions.Function) {
	prototype, ok := function.(functions.AggregatorFunction)
	if !ok {
		syntax.Refuse(call.Span, "%s is registered as an aggregate, but does not implement functions.AggregatorFunction", call.Name)
	}
	if !call.Star {
		scalar.CheckArity(call, max(1, function.GetMinArgs()), function.GetMaxArgs(), "")
	}
	s.user = userFactory{prototype, parameters(call)}
	var instance functions.AggregatorFunction
	if err := scalar.Guard(func() (err error) { instance, err = s.user.instance(); return err }); err != nil {
		syntax.Refuse(call.Span, "%s: %v", call.Name, err)
	}
	if _, takesMore := instance.(functions.ParameterizedFunction); !takesMore && len(call.Args) > 1 {
		syntax.Refuse(call.Args[1].Pos(), "%s would never see this argument: it does not implement functions.ParameterizedFunction", call.Name)
	}
	if _, merges := instance.(Mergeable); merges {
		s.definition = define("", "", anything, columnOf[user], 0).counting()
	} else {
		s.definition = replayed("", func() reader { return new(user) }, 0)
	}
}

// parameters returns the arguments as StreamSQL passes them to Init: the text of the first, then constants.
func parameters(call *syntax.Call) []any {
	if call.Star {
		return []any{"*"}
	}
	parameters := []any{syntax.Format(call.Args[0])}
	for _, arg := range call.Args[1:] {
		switch v, ok := syntax.Constant(arg); {
		case !ok:
			syntax.Refuse(arg.Pos(), "the arguments of %s after the first must be constants", call.Name)
		case v.Kind() == value.KindInt && int64(int(v.Int())) == v.Int():
			parameters = append(parameters, int(v.Int()))
		default:
			parameters = append(parameters, jsonrow.ToGo(v, nil))
		}
	}
	return parameters
}

// instanceBytes is what an instance of a user's aggregate is charged, since its size is unknown.
const instanceBytes = 64

// user runs an instance of a user's aggregate. A panic leaves that instance in
// doubt, so it is remembered, and rejects the group's result.
type user struct {
	fixed
	instance functions.AggregatorFunction
	err      error
}

func (u *user) run(c *call, work func() error) {
	if u.err != nil {
		return
	}
	u.err = scalar.Guard(func() (err error) {
		if u.instance == nil {
			u.instance, err = c.user.instance()
			if err != nil {
				return err
			}
		}
		return work()
	})
}

func (u *user) reset() { *u = user{} }

func (u *user) add(c *call, in *input) {
	u.run(c, func() error {
		u.instance.Add(jsonrow.ToGo(in.x, &c.env.Arena))
		return nil
	})
}

func (u *user) merge(c *call, other accumulator) {
	if o := other.(*user); o.instance != nil || o.err != nil {
		u.run(c, func() error {
			if o.err == nil {
				u.instance.(Mergeable).Merge(o.instance)
			}
			return o.err
		})
	}
}

func (u *user) result(c *call) value.Value {
	var result any
	err := u.err
	if err == nil && u.instance != nil {
		err = scalar.Guard(func() error { result = u.instance.Result(); return nil })
	}
	return scalar.Result(c.env, c.name, result, err)
}

func (u *user) transfer(c *call, a *state.Archive) {
	if a.IsCopy() {
		state.Move(a, u)
		return
	}
	var saved []byte
	started, failed := u.instance != nil, u.err != nil
	err := scalar.Guard(func() (err error) {
		if failed {
			saved = []byte(u.err.Error())
		} else if started {
			saved, err = u.instance.(Mergeable).MarshalBinary()
		}
		return err
	})
	a.Bool(&started)
	a.Bool(&failed)
	a.Bytes(&saved)
	switch {
	case !a.Restoring() || a.Failed():
	case failed:
		u.err = errors.New(string(saved))
	case started:
		u.run(c, func() error { return u.instance.(Mergeable).UnmarshalBinary(saved) })
		err = u.err
	}
	if err != nil {
		a.Fail(fmt.Errorf("the state of %s: %w", c.name, err))
	}
}
