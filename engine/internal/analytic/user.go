package analytic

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

// userBytes is what the state of a user's function is charged, since its size is unknown.
const userBytes = 128

type saveable interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func newState(factory functions.StatefulAnalytic) (instance functions.AnalyticState, _ error) {
	err := scalar.Guard(func() error {
		instance = factory.NewState()
		if instance == nil {
			return errors.New("its NewState method returned nil")
		}
		return nil
	})
	return instance, err
}

func (f *Function) bindUser(call *syntax.Call, function functions.Function, names Names) {
	factory, ok := function.(functions.StatefulAnalytic)
	if !ok {
		syntax.Refuse(call.Span, "%s is registered as an analytic function, but does not implement functions.StatefulAnalytic", call.Name)
	}
	starless := *call
	starless.Star = false
	if call.Star {
		starless.Args = []syntax.Expr{&syntax.Star{Span: call.Span}}
	}
	scalar.CheckCall(&starless, function.GetMinArgs(), function.GetMaxArgs())
	instance, err := newState(factory)
	if err != nil {
		syntax.Refuse(call.Span, "%s: %v", call.Name, err)
	}
	if _, ok := instance.(saveable); !ok {
		f.Unsaveable = fmt.Errorf("the state of %s cannot be saved: it does not implement encoding.BinaryMarshaler and BinaryUnmarshaler", call.Name)
	}
	var star syntax.Expr
	for _, arg := range starless.Args {
		if _, isStar := arg.(*syntax.Star); isStar {
			star = arg
		} else {
			f.args = append(f.args, names.Bind(arg))
		}
	}
	if star != nil {
		f.args = append(f.args, names.row(star))
	}
	f.Irrevocable, f.Growth, f.Form = true, "whatever "+call.Name+" keeps", "a user's analytic"
	f.newKeeper = func(e *environment) keeper {
		return &user{environment: e, name: call.Name, factory: factory, endsInRow: star != nil, unsaveable: f.Unsaveable}
	}
}

// user runs a user's function, which takes the row as it gives the result.
type user struct {
	*environment
	name       string
	factory    functions.StatefulAnalytic
	endsInRow  bool
	unsaveable error

	instances slots[functions.AnalyticState]
	args      []value.Value
	applied   functions.AnalyticState
}

func (u *user) read(in *input) { u.args = in.args }

// arguments gives * as StreamSQL does: the row's values come last, in order of name.
func (u *user) arguments() []any {
	args, arena := u.args, &u.env.Arena
	u.fields.all = u.fields.all[:0]
	if u.endsInRow {
		u.fields.read(args[len(args)-1], arena)
		args = args[:len(args)-1]
	}
	native := make([]any, 0, len(args)+len(u.fields.all))
	for _, arg := range args {
		native = append(native, jsonrow.ToGo(arg, arena))
	}
	for _, member := range u.fields.all {
		native = append(native, jsonrow.ToGo(member.value, arena))
	}
	return native
}

func (u *user) result(s slot) value.Value {
	var result any
	var err error
	u.applied = *u.instances.at(s)
	if u.applied == nil {
		u.applied, err = newState(u.factory)
	}
	if err == nil {
		err = scalar.Guard(func() error { result = u.applied.Apply(u.arguments()); return nil })
	}
	return scalar.Result(u.env, u.name, result, err)
}

func (u *user) take(s slot) {
	if instance := u.instances.at(s); *instance == nil && u.applied != nil {
		*instance = u.applied
		u.budget.Grow(userBytes)
	}
	u.applied = nil
}

func (u *user) release(s slot) {
	if instance := u.instances.at(s); *instance != nil {
		*instance = nil
		u.budget.Grow(-userBytes)
	}
}

func (u *user) transferShared(a *state.Archive) {
	if !a.IsCopy() {
		a.Fail(u.unsaveable)
	}
}

func (u *user) transfer(a *state.Archive, s slot) {
	instance := *u.instances.at(s)
	started := instance != nil
	a.Bool(&started)
	if !started || a.Failed() {
		return
	}
	if a.IsCopy() {
		state.Move(a, &instance)
		u.applied = instance
		u.take(s)
		return
	}
	err := scalar.Guard(func() (err error) {
		var saved []byte
		if !a.Restoring() {
			saved, err = instance.(saveable).MarshalBinary()
			a.Bytes(&saved)
			return err
		}
		a.Bytes(&saved)
		if a.Failed() {
			return nil
		}
		u.applied, err = newState(u.factory)
		if err != nil {
			return err
		}
		defer u.take(s)
		return u.applied.(saveable).UnmarshalBinary(saved)
	})
	if err != nil {
		a.Fail(fmt.Errorf("the state of %s: %w", u.name, err))
	}
}

// inherit gives the state to a function that has been registered in the former's place, as a snapshot would.
// An instance that cannot be saved goes on as it is, and one that the new function refuses starts afresh.
func (u *user) inherit(former keeper) {
	before := former.(*user)
	u.instances = before.instances
	if u.unsaveable != nil || before.unsaveable != nil || scalar.IsSame(u.factory, before.factory) {
		return
	}
	for i, instance := range u.instances {
		if instance != nil {
			u.instances[i] = u.converted(instance)
		}
	}
}

func (u *user) converted(instance functions.AnalyticState) (converted functions.AnalyticState) {
	err := scalar.Guard(func() error {
		saved, err := instance.(saveable).MarshalBinary()
		if err != nil {
			return err
		}
		converted, err = newState(u.factory)
		if err != nil {
			return err
		}
		return converted.(saveable).UnmarshalBinary(saved)
	})
	if err != nil {
		return nil
	}
	return converted
}

func (u *user) recharge(s slot) {
	if *u.instances.at(s) != nil {
		u.budget.Grow(userBytes)
	}
}
