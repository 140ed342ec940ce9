package engine

import (
	"fmt"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/match"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/typed"
	"github.com/weirsql/weir/engine/internal/window"
)

// startOperator returns the inputs of the running form of a node, one for each that feeds it.
// reader is the next operator that reads a live table, if there is one.
func startOperator(ctx *flow.Context, root, node *logical.Node, next flow.Operator, reader live.Reader) []flow.Operator {
	switch op := node.Op.(type) {
	case *logical.StreamJoin:
		return join.NewStreams(ctx, next, op.Spec)
	case *logical.UpsertJoin:
		return join.NewUpserted(ctx, next, op.Pairing, op.Filling, root.NeededParts())
	case *logical.LiveJoin:
		var port *live.Port
		if !op.Spec.Appends() {
			port = reader.Port()
		}
		return join.NewLive(ctx, next, port, op.Spec)
	case *logical.Union:
		return flow.NewUnion(next, len(node.From))
	default:
		return []flow.Operator{startUnary(ctx, op, next, reader)}
	}
}

func startUnary(ctx *flow.Context, op logical.Op, next flow.Operator, reader live.Reader) flow.Operator {
	outlet := func(columns []logical.Column) flow.Outlet {
		return flow.Outlet{Operator: next, Ctx: ctx, Layout: logical.LayoutOf(columns)}
	}
	switch op := op.(type) {
	case *logical.Filter:
		return flow.NewFilter(ctx, next, op.Holds)
	case *logical.Project:
		return flow.NewProject(ctx, next, op.Values, computedOf(op.Columns))
	case *logical.Memos:
		return flow.NewMemos(ctx, next, op.First, op.End)
	case *logical.Unnest:
		if op.Read != nil {
			return flow.NewEachElement(ctx, next, op.Columns[op.Column].Name, op.Read)
		}
		return flow.NewUnnest(outlet(op.Columns), op.Column)
	case *logical.Distinct:
		return flow.NewDistinct(ctx, next, logical.LayoutOf(op.Columns), op.Parts, op.Scope != logical.OfStream, op.Idleness, budgetOf(ctx, op.FollowsGroups))
	case *logical.Sort:
		if op.IsAllOrNothing {
			return flow.NewAllOrNothing(outlet(op.Columns), op.Keys, op.Limit, op.FollowsRows)
		}
		return flow.NewSort(outlet(op.Columns), op.Keys, op.Limit, budgetOf(ctx, op.FollowsGroups))
	case *logical.Limit:
		return flow.NewLimit(next, op.Most, op.Scope != logical.OfStream)
	case *logical.Whole:
		return flow.NewWhole(next)
	case *logical.Redate:
		return flow.NewRedate(ctx, next, &op.Redating)
	case *logical.InOrder:
		return flow.NewInOrder(flow.Outlet{Operator: next, Ctx: ctx, Layout: op.Layout}, op.InOrderSpec)
	case *logical.Retime:
		return flow.NewRetime(ctx, next, &op.Timing, op.Slack)
	case *logical.Repeat:
		return flow.NewRepeat(ctx, next, op.Sets)
	case *logical.Ties:
		return analytic.NewTies(flow.Outlet{Operator: next, Ctx: ctx, Layout: op.Order.Layout}, op.Spec, op.Calls, op.Order.Passes)
	case *logical.Window:
		return window.New(ctx, next, op.Spec)
	case *logical.Analyze:
		return startAnalytics(ctx, op, next)
	case *logical.Match:
		return match.New(ctx, next, op.Spec)
	case *logical.TableJoin:
		return startTableJoin(ctx, op, next)
	case *logical.UnnestJoin:
		return join.NewUnnest(ctx, next, op.Pairing, op.Read)
	case *logical.Output:
		return flow.NewOutput(ctx, logical.LayoutOf(op.Columns))
	default:
		return startFramed(ctx, op, next, reader)
	}
}

// startFramed starts the operators that serve a SELECT whose window comes first.
func startFramed(ctx *flow.Context, op logical.Op, next flow.Operator, reader live.Reader) flow.Operator {
	switch op := op.(type) {
	case *logical.WindowRows:
		return join.NewWindowed(ctx, next, op.Spec)
	case *logical.GroupGiven:
		return window.New(ctx, next, op.Spec)
	case *logical.Totals:
		return window.NewTotals(flow.Outlet{Operator: next, Ctx: ctx, Layout: flow.NewLayout(nil)}, op.Aggregates)
	case *logical.Fetch:
		return join.NewFetch(ctx, next, op.Remote, op.Slot)
	case *logical.EachMessage:
		return flow.NewEachMessage(next)
	case *logical.Early:
		return flow.NewEarly(ctx, next)
	case *logical.Numbering:
		return flow.NewNumbering(ctx, next)
	default:
		return startLive(ctx, op, next, reader)
	}
}

func startLive(ctx *flow.Context, op logical.Op, next flow.Operator, reader live.Reader) flow.Operator {
	switch op := op.(type) {
	case *logical.Group:
		if op.ReadsLive {
			return live.NewRegroup(ctx, next, reader.Port(), op.Spec)
		}
		return live.NewTotals(ctx, next, reader.Port(), op.Spec)
	case *logical.Rank:
		switch {
		case op.ReadsLive:
			return live.NewRerank(ctx, next, reader.Port(), op.Spec)
		case op.Spec.KeepsOne():
			return live.NewLatest(ctx, next, reader.Port(), op.Spec)
		default:
			return live.NewTop(ctx, next, reader.Port(), op.Spec)
		}
	case *logical.Changes:
		if op.IsLive {
			return live.NewTable(ctx, op.Spec)
		}
		return live.NewAppender(ctx, op.Spec.Columns)
	default:
		panic(fmt.Sprintf("the operator %T cannot run", op))
	}
}

func startAnalytics(ctx *flow.Context, op *logical.Analyze, next flow.Operator) flow.Operator {
	switch {
	case op.Batch:
		return analytic.NewBatch(ctx, next, op.Spec)
	case op.OfWindow != nil:
		return analytic.NewOfWindow(ctx, next, op.Spec)
	default:
		return analytic.NewStream(ctx, next, op.Spec)
	}
}

func startTableJoin(ctx *flow.Context, op *logical.TableJoin, next flow.Operator) flow.Operator {
	switch {
	case op.Remote != nil:
		return join.NewRemote(ctx, next, op.Remote)
	case op.Source != nil:
		return join.NewLookup(ctx, next, op.Pairing, op.Source, op.Shape)
	default:
		return join.NewIndexed(ctx, next, op.Index)
	}
}

// computedOf returns the expression of each column that is NULL if any value in it is unknown, and nil for one that holds a row.
func computedOf(columns []logical.Column) []*typed.Expr {
	computed := logical.ValuesOf(columns)
	for i, column := range columns {
		if column.Role != flow.Named || column.Value.Kind == typed.Object {
			computed[i] = nil
		}
	}
	return computed
}

// budgetOf is what DISTINCT and ORDER BY are charged to. A window's results stand
// in for groups that were charged, and a full budget must not stop it from firing.
func budgetOf(ctx *flow.Context, followsGroups bool) *state.Budget {
	if followsGroups {
		return new(state.Budget)
	}
	return &ctx.Budget
}
