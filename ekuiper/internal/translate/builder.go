package translate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/engine/declaration"
)

// queryID is that of the SQL node in every rule. No id of a node depends on more than a name or a place
// in the list of actions, so an update of the rule is an edit that keeps the state.
const queryID = "query"

// builder translates one rule.
type builder struct {
	catalog *catalog.Catalog
	rule    catalog.Rule
	place   Place
	isTest  bool
	mocks   map[string]Mock

	Translation
	options options
	chain   *definition
	// declarations has a CREATE statement for each source, and tables the entries of the SQL node's key of that name.
	declarations []string
	tables       []map[string]any
	// decoders are the ids of the nodes before the query.
	decoders []string
	// results is the relation by which the query's results leave.
	results string
}

func (b *builder) build() (_ *Translation, err error) {
	switch hasGraph := len(b.rule.Graph) > 0 && string(b.rule.Graph) != "null"; {
	case hasGraph:
		return nil, errors.New("graph rules cannot be carried over: write the rule as SQL with actions, or as a RuleGo chain, which is a graph of nodes")
	case b.rule.ID == "":
		return nil, errors.New("Missing rule id.") //nolint:staticcheck,revive // eKuiper's words, which clients match
	case strings.HasPrefix(b.rule.ID, SharedPrefix):
		return nil, fmt.Errorf("a rule's id cannot start with %s, as those of shared streams' chains do", SharedPrefix)
	case !b.place.IsManaged && strings.HasPrefix(b.rule.ID, TablePrefix):
		return nil, fmt.Errorf("a rule's id cannot start with %s, as those of tables' chains do", TablePrefix)
	case b.rule.SQL == "":
		return nil, fmt.Errorf("rule %s has neither sql nor graph", b.rule.ID)
	}
	b.chain = newDefinition(ChainID(b.rule.ID), b.rule.Name)
	for _, step := range []func() error{b.readOptions, b.addSources, b.addQuery, b.addActions} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	b.Chain, err = b.chain.chain()
	return &b.Translation, err
}

func (b *builder) addSources() error {
	names, err := declaration.Sources(b.rule.SQL)
	if err != nil {
		return &SQLError{IsSyntax: true, Err: err}
	}
	for _, name := range names {
		if err := b.addSource(name, len(names) > 1); err != nil {
			return err
		}
	}
	return nil
}

// finish takes the notes of properties that have been read, and returns their errors. Both then start with the owner.
func (b *builder) finish(owner string, p *props.Reader) error {
	b.addNotes(owner, p.Notes())
	if err := p.Err(); err != nil {
		return fmt.Errorf("%s: %w", owner, err)
	}
	return nil
}

func (b *builder) addNotes(owner string, notes []string) {
	for _, note := range notes {
		b.Notes = append(b.Notes, owner+": "+note)
	}
}
