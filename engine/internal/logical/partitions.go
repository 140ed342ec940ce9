package logical

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/analytic"
	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/match"
	"github.com/weirsql/weir/engine/internal/syntax"
	"github.com/weirsql/weir/engine/internal/typed"
)

// Analyze runs analytic calls over its rows.
type Analyze struct {
	Spec *analytic.Spec
	// Calls are in the order of their results, and Partitionings has the text of each PARTITION BY.
	Calls         []*typed.Part
	Partitionings []string
	// Keys has the expressions of each PARTITION BY, and KeyTexts how they were written.
	Keys     [][]*typed.Expr
	KeyTexts [][]string
	Batch    bool
	// OfWindow is set if the calls read the rows of each window by themselves. It is what they hold of a row.
	OfWindow *typed.Expr
}

// DecidesBy implements Decider. Rows that have been held no longer say which of their values are unknown.
func (a *Analyze) DecidesBy() []*typed.Expr { return []*typed.Expr{a.OfWindow} }

// Ties gives the rows of one time the same results of some calls. It follows their Analyze, which follows Order.
type Ties struct {
	hidden
	Spec  *analytic.Spec
	Calls []*analytic.Call
	Order *InOrder
}

// Describe implements Op.
func (a *Analyze) Describe() (verb, detail string) {
	if a.OfWindow != nil {
		return "analyze", "the rows of each window: " + NamesOf(a.Calls)
	}
	return "analyze", NamesOf(a.Calls)
}

// DescribeState implements Stateful.
func (a *Analyze) DescribeState() (pieces []string) {
	if a.OfWindow != nil {
		return nil
	}
	growth := make([][]string, len(a.Partitionings))
	for _, call := range a.Spec.Calls {
		if known := &growth[call.Partitioning]; call.Growth != "" && !slices.Contains(*known, call.Growth) {
			*known = append(*known, call.Growth)
		}
	}
	for i, keys := range a.Partitionings {
		pieces = append(pieces, describePartitions(keys, a.Spec.Idleness, growth[i]))
	}
	return pieces
}

func describePartitions(keys string, idleness flow.Idleness, growth []string) string {
	text := "one partition"
	if keys != "" {
		text += " for each " + keys
	}
	return text + ", " + describeForgetting(idleness) + describeGrowth(growth)
}

// Match is a MATCH_RECOGNIZE. Spec.Keys are the values of PARTITION BY, and Spec.Parts the columns that it keeps of each row.
type Match struct {
	Spec *match.Spec
	// Pattern is the canonical text of PATTERN, and Rules that of what else decides the matches: SUBSET, WITHIN, SKIP, and the directions of ORDER BY.
	Pattern, Rules string
	Order          []*typed.Expr
	// Definitions each name their symbol.
	Definitions []*typed.Expr
	// KeyTime is nil if the keys share one watermark.
	KeyTime *KeyTime
	// Text is the whole clause, for people.
	Text string
}

// Describe implements Op.
func (m *Match) Describe() (verb, detail string) { return "match", m.Text + m.KeyTime.describe() }

// DescribeState implements Stateful.
func (m *Match) DescribeState() []string {
	rows := "the rows of its partial matches, up to 10,000 (WITHIN bounds that)"
	if m.Spec.Within != syntax.NoSpan {
		rows = "the rows of its partial matches, for up to " + syntax.FormatDuration(m.Spec.Within)
	}
	return []string{describePartitions(NamesOf(m.Spec.Keys), m.Spec.Idleness, []string{rows})}
}

// Selection returns the expressions that decide which rows match.
func (m *Match) Selection() []*typed.Expr {
	var keys []*typed.Expr
	for _, key := range m.Spec.Keys {
		keys = append(keys, key.Holds)
	}
	return slices.Concat(keys, m.Order, m.Definitions)
}

// DecidesBy implements Decider.
func (m *Match) DecidesBy() []*typed.Expr { return append(m.Selection(), m.KeyTime.Filter()) }
