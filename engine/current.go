package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/live"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/state"
	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/engine/internal/window"
)

// ErrNoRows is the error of asking for the rows of a query that holds neither a live table nor open windows that can be shown.
var ErrNoRows = errors.New("the query holds no current rows")

// RowsRequest asks for a page of a query's current rows.
type RowsRequest struct {
	// Key, unless it is empty, asks only for the rows whose columns equal its values, as = has it. NULL equals NULL here.
	Key map[string]any
	// After is empty for the first page, and otherwise the Next of the one before.
	After string
	// Limit is about how many rows the page is to have: 1,000 if it is 0. A page has all the open windows of a key.
	Limit int
}

// Page is some of a query's current rows. A row that is there from the first page to the last is in just one of them.
type Page struct {
	Rows []json.RawMessage
	// Next is empty on the last page.
	Next string
}

const (
	usualPage = 1000
	// mostAtOnce bounds the rows that one call looks at, and so the time for which input waits.
	mostAtOnce = 2048
)

// Fill asks for pages until it has Limit rows or the last of them. Between two calls of ask, a pipeline can take input.
func (r RowsRequest) Fill(ask func(RowsRequest) (Page, error)) (filled Page, _ error) {
	for wanted := r.limit(); len(filled.Rows) < wanted; r.After = filled.Next {
		r.Limit = wanted - len(filled.Rows)
		page, err := ask(r)
		if err != nil {
			return Page{}, err
		}
		filled.Rows, filled.Next = append(filled.Rows, page.Rows...), page.Next
		if page.Next == "" {
			break
		}
	}
	return filled, nil
}

func (r RowsRequest) limit() int { return cmp.Or(max(r.Limit, 0), usualPage) }

// Rows returns a page of the live table, without _op, or of the results that the open windows would give if they ended now.
// It changes nothing. It looks at only so many rows, so a page may be short or empty though more follow: see [RowsRequest.Fill].
func (p *Pipeline) Rows(request RowsRequest) (Page, error) {
	from, err := strconv.ParseUint(cmp.Or(request.After, "0"), 10, 32)
	if err != nil {
		return Page{}, fmt.Errorf("%.40q is not the place of a page", request.After)
	}
	env := &p.ctx.Env
	invalid, random := env.Invalid, env.Random
	defer func() {
		env.Invalid, env.Random = invalid, random
		env.Arena.Reset()
	}()
	key, err := jsonrow.FromGo(request.Key, new(value.Arena))
	if err != nil {
		return Page{}, fmt.Errorf("the key: %w", err)
	}
	var page Page
	add := func(row []byte) {
		if len(request.Key) == 0 || p.hasKey(row, key) {
			page.Rows = append(page.Rows, bytes.Clone(row))
		}
	}
	var next uint64
	if p.table != nil {
		seen := 0
		next = uint64(p.table.Page(live.ID(min(from, math.MaxInt32-1)), func(row []byte) bool {
			add(row)
			seen++
			return seen < mostAtOnce && len(page.Rows) < request.limit()
		}))
	} else {
		most := min(request.limit(), mostAtOnce)
		if len(request.Key) > 0 {
			most = mostAtOnce
		}
		next, err = p.peek(state.Position(from), most, add)
	}
	if next != 0 {
		page.Next = strconv.FormatUint(next, 10)
	}
	return page, err
}

func (p *Pipeline) hasKey(row []byte, key value.Value) bool {
	env := &p.ctx.Env
	defer env.Arena.Release(env.Arena.Mark())
	for wanted := jsonrow.Open(key, &env.Arena); wanted.More(); {
		held, _ := jsonrow.Member(value.Object(value.View(row)), wanted.Name(), &env.Arena)
		if !env.Same(held, wanted.Value()) {
			return false
		}
	}
	return true
}

// peek runs the open groups of the last window through a copy of the operators after it.
func (p *Pipeline) peek(from state.Position, most int, add func(row []byte)) (next uint64, _ error) {
	emit, endWindow, rejectResult := p.ctx.Emit, p.ctx.EndWindow, p.ctx.RejectResult
	p.ctx.Emit, p.ctx.EndWindow, p.ctx.RejectResult = add, func() {}, func(*flow.Rejection, []byte) {}
	verdicts := p.ctx.Verdicts
	defer func() {
		p.ctx.Emit, p.ctx.EndWindow, p.ctx.RejectResult, p.ctx.Verdicts = emit, endWindow, rejectResult, verdicts
	}()

	to := flow.NewOutput(&p.ctx, logical.LayoutOf(p.plan.Root.Columns()))
	var steppers []flow.Stepper
	for node := p.plan.Root.From[0]; ; node = node.From[0] {
		switch need := node.Need(); {
		case need == logical.OpenGroups:
			to = flow.InCalendar{Operator: draining{to, steppers}, Ctx: &p.ctx, Calendar: *node.Calendar}
			return uint64(p.nodes[node].operators[0].(window.Peeker).Peek(to, from, most)), nil
		case need == logical.EarlierRows || p.plan.Batch:
			return 0, ErrNoRows
		case need == logical.WholeWindow:
			most = math.MaxInt
		case need == logical.NothingToShow:
			continue
		}
		operator := startUnary(&p.ctx, node.Op, to, nil)
		to = operator
		if node.Calendar != nil {
			to = flow.InCalendar{Operator: operator, Ctx: &p.ctx, Calendar: *node.Calendar}
		}
		if _, steps := operator.(flow.Stepper); steps {
			steppers = append(steppers, to.(flow.Stepper))
		}
	}
}

// draining does at once the work that a signal gives the operators after it. steppers runs from the last of them to the first.
type draining struct {
	flow.Operator
	steppers []flow.Stepper
}

func (d draining) Signal(signal flow.Signal) {
	d.Operator.Signal(signal)
	for step(d.steppers) {
	}
}

// Table yields every row of a live table, without _op, and by ORDER BY if the query has one. It yields nothing
// unless [Query.HoldsTable]. The rows are borrowed, and the pipeline must not be called meanwhile.
func (p *Pipeline) Table() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		if p.table == nil {
			return
		}
		for row := range p.table.InOrder() {
			if !yield(Result{JSON: row}) {
				return
			}
		}
	}
}
