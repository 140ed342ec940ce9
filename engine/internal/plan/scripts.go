package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/dialect"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// resolveScripts points each call of one of Settings.Scripts at that script. The call's name gains a hash of the
// source, as in area@1b2c3d4e, so that whatever is named by canonical text changes when the script does.
func (p *planner) resolveScripts(tree *syntax.Query) {
	for _, call := range tree.Calls {
		script := p.scriptFor(call)
		if script == nil {
			continue
		}
		hash := sha256.Sum256([]byte(script.Source))
		call.Name, call.Script = fmt.Sprintf("%s@%x", script.Name, hash[:4]), script
		if script.Aggregate {
			gatherArguments(call)
		}
		if !slices.Contains(p.Scripts, script) {
			p.Scripts = append(p.Scripts, script)
			p.spell("script %q %x", script.Name, hash)
		}
	}
}

// scriptFor prefers the script whose name has the letter case of the call. In eKuiper, a built-in function comes before any.
func (p *planner) scriptFor(call *syntax.Call) (found *syntax.Script) {
	if p.Settings.Dialect == syntax.EKuiper && dialect.HasFunction(call.Name) {
		return nil
	}
	for _, script := range p.Settings.Scripts {
		if strings.ToLower(script.Name) == call.Name && (found == nil || strings.HasPrefix(p.sql[call.Start:], script.Name)) {
			found = script
		}
	}
	return found
}

// gatherArguments makes f(a, b) into f(array_agg(a), array_agg(b)), and hands those its DISTINCT, FILTER and OVER.
func gatherArguments(call *syntax.Call) {
	if call.Star {
		call.Args = []syntax.Expr{&syntax.Star{Span: call.Span}}
	}
	if len(call.Args) == 0 || call.Distinct && len(call.Args) > 1 {
		syntax.Refuse(call.Span, "%s is an aggregate, so it needs an argument, and with DISTINCT only one", call.WrittenName())
	}
	for i, arg := range call.Args {
		values := &syntax.Call{Span: call.Span, Name: "array_agg", Args: []syntax.Expr{arg}, Distinct: call.Distinct, Filter: call.Filter, Over: call.Over, View: call.View}
		if _, isRow := arg.(*syntax.Star); isRow {
			values.Name, values.Args, values.Star, values.StarOf = "collect", nil, true, call.StarOf
		}
		call.Args[i] = values
	}
	call.Star, call.Distinct, call.Filter, call.Over, call.View, call.StarOf = false, false, nil, nil, "", ""
}
