package plan

import (
	"github.com/weirsql/weir/engine/internal/join"
	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// Lookup is a join with a remote table. Its keys are found ahead of each batch, by running Feed apart from any pipeline.
type Lookup struct {
	*join.Remote
	// Fields are the table's side of each equality, unless the table has a key of its own.
	Fields []string
	Feed   *logical.Node
	at     syntax.Span
}

func (j *joining) planRemote(keyText string, shape *jsonrow.Shape, fields []syntax.Expr, pairs logical.Pairs) {
	lookup := &Lookup{
		Remote: &join.Remote{Name: j.Source.Name, Number: len(j.Lookups), Shape: shape, Pairing: j.pairing},
		Feed:   j.joined.node, at: j.Source.Span,
	}
	var key syntax.Expr
	if keyText != "" {
		key = j.bindRemoteKey(lookup, keyText)
	} else {
		lookup.Fields = j.remoteFields(fields)
	}
	if f := j.fetching(); f != nil {
		j.fetchEarly(lookup, f, key)
	}
	j.refuseChance(key)
	j.spell("remote %q", syntax.Format(key))
	j.Lookups = append(j.Lookups, lookup)
	j.joined.then(&logical.TableJoin{Pairs: pairs, Remote: lookup.Remote, RemoteKey: syntax.Format(key)})
}

func (j *joining) bindRemoteKey(lookup *Lookup, text string) (key syntax.Expr) {
	refusal := syntax.Catch(func() {
		j.Text += " " + text
		key = syntax.ParseExpression(j.Text, len(j.Text)-len(text))
		syntax.Walk(key, func(e syntax.Expr) {
			if path, ok := fieldPath(e); ok {
				path.Span = j.On.Pos() // what a name means depends on where it stands
				j.qualify(path)
			}
		})
		if j.readsSides(key)[join.Right] {
			syntax.Refuse(syntax.Span{}, "it reads the table's own row, which only the key can fetch")
		}
		lookup.Key = j.sides[join.Left].binder.Bind(key)
	})
	if refusal != nil {
		syntax.RefuseWithHint(j.Source.Span, refusal.Hint, "the key of the table %s, %.200s: %s", lookup.Name, text, refusal.Message)
	}
	return key
}

func (j *joining) remoteFields(fields []syntax.Expr) (names []string) {
	for _, e := range fields {
		if path, ok := fieldPath(e); ok && len(path.Steps) == 1 && len(leadingNames(path)) == 1 {
			names = append(names, leadingNames(path)[0])
		}
	}
	if len(fields) == 0 || len(names) < len(fields) {
		syntax.RefuseWithHint(j.On.Pos(), "compute on the stream's side, or in the table's own query",
			"the table %s is looked up by its columns, so each equality must have one of them alone on one side", j.Source.Name)
	}
	return names
}

const secondNode = "join the table first, or in a second node that takes this one's results"

// refuseChance refuses rand() on the way to the lookup: it would not draw the same for a row when the keys are found.
func (j *joining) refuseChance(key syntax.Expr) {
	visit := func(e syntax.Expr) {
		if call, ok := e.(*syntax.Call); ok && isBuiltIn(call, "rand") {
			syntax.RefuseWithHint(j.Source.Span, secondNode, "the keys of the remote table %s must be known in advance, so rand() cannot come before the lookup", j.Source.Name)
		}
	}
	syntax.Walk(key, visit)
	walkSource(j.From, j.around.named, map[*syntax.Query]bool{}, visit)
	for _, earlier := range j.Joins {
		if earlier.Start <= j.Start {
			syntax.Walk(earlier.On, visit)
			syntax.Walk(earlier.Source.Unnest, visit)
		}
	}
}

// walkSource visits the expressions of a subquery or a common table expression, and of those that it may read.
func walkSource(source syntax.Source, named map[string]*common, seen map[*syntax.Query]bool, visit func(syntax.Expr)) {
	query := source.Query
	if c := named[source.Name]; c != nil {
		query, named = c.query, c.named
	}
	if query == nil || seen[query] {
		return
	}
	seen[query] = true
	for _, inner := range query.With {
		walkSource(syntax.Source{Query: inner.Query}, named, seen, visit)
	}
	for _, branch := range query.Branches {
		branch.Walk(visit)
		walkSource(branch.From, named, seen, visit)
	}
}

func (p *planner) checkLookups() {
	for _, lookup := range p.Lookups {
		if lookup.Feed.Remembers() {
			syntax.RefuseWithHint(lookup.at, secondNode,
				"the remote table %s is looked up as rows arrive, so it cannot be joined after a window, a join of streams, or anything else that remembers rows", lookup.Name)
		}
	}
}
