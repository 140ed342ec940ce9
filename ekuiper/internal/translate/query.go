package translate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/internal/javascript"
	runtime "github.com/weirsql/weir/internal/stream"
)

// SQLError is a fault in a rule's query. Its lines count from the start of that.
type SQLError struct {
	// IsSyntax is set if the query could not be parsed, and not if it could not be planned.
	IsSyntax bool
	Err      error
}

func (e *SQLError) Error() string { return e.Err.Error() }
func (e *SQLError) Unwrap() error { return e.Err }

var (
	callsRuleID = regexp.MustCompile(`(?i)\brule_id\b`)
	// readsMetadata matches each use of metadata, and captures the name if that is topic.
	readsMetadata = regexp.MustCompile("(?i)\\b(?:meta|mqtt)\\s*\\(\\s*(?:\\w+\\.)?(`?topic`?\\s*\\))?")
)

func (b *builder) wantsMetadata() bool {
	uses := readsMetadata.FindAllStringSubmatch(b.rule.SQL, -1)
	return b.options.sendMetaToSink || slices.ContainsFunc(uses, func(use []string) bool { return use[1] == "" })
}

func (b *builder) addQuery() (err error) {
	b.Query, b.SQL = queryID, strings.Join(b.declarations, "\n")+"\n"+b.rule.SQL+b.with()
	scripts := b.catalog.ScriptsIn(b.rule.SQL)
	var functions []engine.ScriptFunction
	entries := settings{}
	for _, name := range slices.Sorted(maps.Keys(scripts)) {
		script := scripts[name]
		functions = append(functions, engine.ScriptFunction{Name: name, Source: script.Script, Aggregate: script.IsAggregate})
		entries[name] = settings{"script": script.Script, "aggregate": script.IsAggregate}
	}
	options := append(b.tableOptions(), engine.WithDialect(engine.DialectEKuiper), engine.WithFunctions(javascript.Compile, functions...))
	b.Compiled, err = engine.Compile(b.SQL, options...)
	if err != nil {
		return &SQLError{Err: b.inRule(err)}
	}
	configuration := settings{"dialect": "ekuiper", "sql": b.SQL}
	if len(entries) > 0 {
		configuration["functions"] = entries
	}
	if len(b.tables) > 0 {
		configuration["tables"] = b.tables
	}
	if b.isTest {
		configuration["durability"] = "none"
	}
	nodeType := "x/streamAggregator"
	b.results = runtime.StreamEvent
	switch b.Compiled.Kind() {
	case engine.KindRow:
		nodeType, b.results = "x/streamTransform", types.Success
	case engine.KindJoin:
		nodeType = "x/streamJoin"
	default:
	}
	b.chain.addNode(queryID, nodeType, configuration)
	return nil
}

var line = regexp.MustCompile(`^line (\d+)`)

// inRule counts the line of an error from the start of the rule's own text, which follows the declarations.
func (b *builder) inRule(err error) error {
	match := line.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	number, _ := strconv.Atoi(match[1]) // it is a line of a text in memory
	if number <= len(b.declarations) {
		return err
	}
	return fmt.Errorf("line %d%s", number-len(b.declarations), err.Error()[len(match[0]):])
}

func (b *builder) tableOptions() (options []engine.Option) {
	for _, table := range b.tables {
		name, _ := table["name"].(string)
		if table["source"] == "file" || table["source"] == "inline" {
			options = append(options, engine.WithTable(engine.NewTable(name)))
		} else {
			options = append(options, engine.WithRemoteTable(name, ""))
		}
	}
	return options
}

// with returns the clause that has the rule's options, if the query needs any.
func (b *builder) with() string {
	var options []string
	add := func(isSet bool, name, value string) {
		if isSet {
			options = append(options, name+" = "+strconv.Quote(value))
		}
	}
	add(b.options.isEventTime, "isEventTime", "true")
	add(b.options.isEventTime, "lateTolerance", strconv.FormatInt(b.options.lateTolerance.Milliseconds(), 10))
	add(b.options.sendNilField, "sendNilField", "true")
	add(b.options.sendMetaToSink, "sendMetaToSink", "true")
	add(b.options.sendsSlidingTwice, "enableSendSlidingWindowTwice", "true")
	add(b.feedsMemory(), "markFloats", "true")
	add(callsRuleID.MatchString(b.rule.SQL), "ruleId", b.rule.ID)
	add(b.catalog.TimeZone != "", "TIMEZONE", b.catalog.TimeZone)
	if len(options) == 0 {
		return ""
	}
	return "\nWITH (" + strings.Join(options, ", ") + ")" // on a line of its own, since the query may end in a comment
}

// meaningfulOptions are those of a declaration that the engine reads. The others are left out of the query's
// text, which is shown and stored with the state, since EXTRA may hold a password.
var meaningfulOptions = []string{"TYPE", "FORMAT", "KIND", "KEY", "RETAIN_SIZE", "STRICT_VALIDATION", "TIMESTAMP", "TIMESTAMP_FORMAT"}

// declare returns the stream's CREATE statement, on one line.
func (s *stream) declare(r reader) string {
	values := maps.Clone(s.statement.Options)
	if r.givesText || !r.givesRows && s.format == "urlencoded" {
		values["FORMAT"] = "delimited"
	}
	var options []string
	for _, name := range meaningfulOptions {
		if values[name] != "" {
			options = append(options, name+" = "+strconv.Quote(values[name]))
		}
	}
	if s.props.Bool("useInt64ForWholeNumber", false) || r.marksFloats {
		options = append(options, `EXTRA = '{"useInt64ForWholeNumber": true}'`)
	}
	kind := strings.ToUpper(string(s.statement.Kind))
	return fmt.Sprintf("CREATE %s `%s` (%s) WITH (%s);", kind, s.name, spellFields(s.statement.Fields), strings.Join(options, ", "))
}

func spellFields(fields []declaration.Field) string {
	spelt := make([]string, len(fields))
	for i, field := range fields {
		spelt[i] = "`" + field.Name + "` " + spellType(field.Type)
		if field.Default != nil {
			spelt[i] += " DEFAULT " + strconv.Quote(fmt.Sprint(field.Default))
		}
	}
	return strings.Join(spelt, ", ")
}

func spellType(t declaration.Type) string {
	switch t.Name {
	case "array":
		return "ARRAY(" + spellType(*t.Element) + ")"
	case "struct":
		return "STRUCT(" + spellFields(t.Fields) + ")"
	}
	return strings.ToUpper(t.Name)
}
