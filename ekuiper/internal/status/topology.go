package status

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// Topology is a rule's steps, under the names that eKuiper gives its operators.
type Topology struct {
	Sources []string            `json:"sources"`
	Edges   map[string][]string `json:"edges"`
}

// role says which of Weir's figures a step shows.
type role int

const (
	reads role = iota
	decodes
	// Weir's one SQL node does the work of the steps with these roles.
	passes
	filters
	gathers
	projects
	prepares
	writes
)

type step struct {
	name   string
	role   role
	source translate.Source
	action translate.Action
}

var (
	// rowSources and rowSinks deal in rows, so eKuiper has no step to decode or encode for them.
	rowSources = []string{"memory", "simulator", "sql", "edgex", "httppull"}
	rowSinks   = []string{"memory", "sql", "redis", "influx2", "edgex", "neuron"}

	notCode  = regexp.MustCompile("(?s)\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*'|`[^`]*`|--[^\n]*|/\\*.*?\\*/")
	window   = regexp.MustCompile(`\b(TUMBLING|HOPPING|SLIDING|SESSION|COUNT|STATE)WINDOW\s*\(`)
	analytic = regexp.MustCompile(`\b(LAG|LATEST|CHANGED_COL|HAD_CHANGED|ACC_\w+)\s*\(`)
	inner    = regexp.MustCompile(`\([^()]*\)`)
	groupBy  = regexp.MustCompile(`(?s)\bGROUP\s+BY\b(.*?)(\bHAVING\b|\bORDER\b|\bLIMIT\b|$)`)
)

// clauses is which a query has.
type clauses struct {
	// window is the first word of its name, or empty.
	window                               string
	analytic, where, keys, having, order bool
}

func clausesOf(sql string) (c clauses) {
	code := strings.ToUpper(notCode.ReplaceAllString(sql, " _ "))
	if match := window.FindStringSubmatch(code); match != nil {
		c.window = match[1]
	}
	c.analytic = analytic.MatchString(code)
	for inner.MatchString(code) {
		code = inner.ReplaceAllString(code, " ")
	}
	words := strings.Fields(code)
	c.where, c.having, c.order = slices.Contains(words, "WHERE"), slices.Contains(words, "HAVING"), slices.Contains(words, "ORDER")
	if match := groupBy.FindStringSubmatch(code); match != nil {
		c.keys = c.window == "" || strings.Contains(match[1], ",")
	}
	return c
}

// layout numbers steps as eKuiper does: from 1, with the sources among them.
type layout struct {
	Topology
	steps      []step
	count      int
	scanTables []string
	hasWindow  bool
	// ends are the steps that the next one follows.
	ends []string
}

func (l *layout) add(s step) {
	for _, end := range l.ends {
		l.Edges[end] = append(l.Edges[end], s.name)
	}
	l.steps, l.ends = append(l.steps, s), []string{s.name}
}

func (l *layout) addOperator(isThere bool, kind string, r role) {
	if isThere {
		l.count++
		l.add(step{name: fmt.Sprintf("op_%d_%s", l.count, kind), role: r})
	}
}

func (l *layout) addSource(source translate.Source) {
	l.count++
	l.ends = nil
	l.Sources = append(l.Sources, "source_"+source.Name)
	l.add(step{name: "source_" + source.Name, role: reads, source: source})
	if !slices.Contains(rowSources, source.Type) {
		l.addOperator(true, "decoder", decodes)
		l.steps[len(l.steps)-1].source = source
	}
}

func layOut(rule catalog.Rule, plan *translate.Translation, c *catalog.Catalog) *layout {
	l := &layout{Topology: Topology{Edges: map[string][]string{}}}
	var streams, scanned, lookedUp []translate.Source
	for _, source := range plan.Sources {
		switch declared, err := c.Declaration(source.Name); {
		case c.Tables[source.Name] == "" || err != nil:
			streams = append(streams, source)
		case declared.Options["KIND"] == "lookup":
			lookedUp = append(lookedUp, source)
		default:
			scanned, l.scanTables = append(scanned, source), append(l.scanTables, source.Name)
		}
	}
	// addSources puts some beside the steps that are there.
	addSources := func(sources []translate.Source) {
		ends := l.ends
		for _, source := range sources {
			l.addSource(source)
			ends = append(ends, l.ends...)
		}
		l.ends = ends
	}
	has, isEventTime := clausesOf(rule.SQL), props.New(rule.Options).Bool("isEventTime", false)
	filtersFirst := has.where && len(plan.Sources) == 1 && slices.Contains([]string{"TUMBLING", "HOPPING", "SESSION"}, has.window)
	l.hasWindow = has.window != ""
	addSources(streams)
	l.addOperator(isEventTime, "watermark", passes)
	l.addOperator(has.analytic, "analytic", passes)
	l.addOperator(filtersFirst && isEventTime, "filter", filters)
	l.addOperator(filtersFirst && !isEventTime, "windowFilter", filters)
	l.addOperator(has.window != "", "window", gathers)
	for _, table := range lookedUp {
		l.count++
		l.add(step{name: "op_" + table.Name, role: passes})
	}
	addSources(scanned)
	l.addOperator(len(scanned) > 0, "join_aligner", passes)
	l.addOperator(len(streams)+len(scanned) > 1, "join", passes)
	l.addOperator(has.where && !filtersFirst, "filter", filters)
	l.addOperator(has.keys, "aggregate", projects)
	l.addOperator(has.having, "having", projects)
	l.addOperator(has.order, "order", projects)
	l.addOperator(true, "project", projects)
	results := l.ends
	for _, action := range plan.Actions {
		name := fmt.Sprintf("%s_%d", action.Type, action.Index)
		l.ends = results
		l.add(step{name: "op_" + name + "_0_transform", role: prepares, action: action})
		if !slices.Contains(rowSinks, action.Type) {
			l.add(step{name: "op_" + name + "_1_encode", role: prepares, action: action})
		}
		l.add(step{name: "sink_" + name, role: writes, action: action})
	}
	return l
}
