package translate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
)

// addSource adds what brings the rows of a stream or a table to the query. hasSiblings is set if the query reads others too.
func (b *builder) addSource(name string, hasSiblings bool) error {
	statement, err := b.catalog.Declaration(name)
	if err != nil {
		return err
	}
	return b.addDeclared(statement, hasSiblings)
}

func (b *builder) addDeclared(statement *declaration.Statement, hasSiblings bool) error {
	source := Source{Name: statement.Name, Type: catalog.SourceType(statement), IsTable: statement.Kind == declaration.Table}
	mock, isMocked := b.mocks[statement.Name]
	if isMocked {
		source.Type = "simulator"
	}
	s := b.newStream(statement, source.Type, mock)
	table, r, err := s.translate(source.Type)
	if err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	if table != nil {
		table["name"] = s.name
		b.tables = append(b.tables, table)
	} else if err := b.addReader(s, r, &source, hasSiblings); err != nil {
		return err
	}
	b.declarations, b.Sources = append(b.declarations, s.declare(r)), append(b.Sources, source)
	s.acceptCommon(source.Type)
	return b.finish(source.String(), s.props)
}

func (b *builder) newStream(statement *declaration.Statement, sourceType string, mock Mock) *stream {
	s := &stream{
		name: statement.Name, rule: b.rule.ID, dataSource: statement.Options["DATASOURCE"],
		format:  strings.ToLower(cmp.Or(statement.Options["FORMAT"], "json")),
		catalog: b.catalog, place: b.place, statement: statement, isTest: b.isTest, wantsMetadata: b.wantsMetadata(),
	}
	// A topic in memory is shared as it is.
	if statement.Options["SHARED"] == "true" && statement.Kind == declaration.Stream && sourceType != "memory" && !b.isTest {
		s.rule, s.wantsMetadata = "", true
	}
	s.readProperties(sourceType, mock)
	s.interval = s.props.Duration("interval", 0)
	if s.interval < 0 {
		s.props.Failf("interval", "cannot be negative")
	}
	return s
}

// translate returns the entry of a table that the SQL node loads or looks up, or else the reader that sends it rows.
func (s *stream) translate(sourceType string) (table settings, r reader, _ error) {
	isTable := s.statement.Kind == declaration.Table
	isLookup := isTable && s.statement.Options["KIND"] == "lookup"
	switch {
	case isLookup && sourceType == "memory":
		s.props.Accept("lookup") // its rows are in the query's state
	case isLookup && lookupTypes[sourceType] == nil:
		return nil, r, fmt.Errorf("lookup source type %.40s not found: Weir loads no plugins, and looks up in %s", sourceType, strings.Join(LookupTypes(), ", "))
	case isLookup:
		table = lookupTypes[sourceType](s)
		s.addCache(table)
		return table, reader{givesRows: true}, nil
	case isTable && sourceType == "file" && s.isLoadedWhole():
		table = fileTable(s)
		return table, reader{givesRows: true, givesText: table["cellsAsText"] == true}, nil
	case sourceTypes[sourceType] == nil:
		return nil, r, refuseType(sourceType)
	}
	r = sourceTypes[sourceType](s)
	if r.settings == nil {
		r.settings = settings{}
	}
	return nil, r, nil
}

func refuseType(sourceType string) error {
	advice := "Weir loads no plugins, and its sources are " + strings.Join(SourceTypes(), ", ")
	switch sourceType {
	case "random", "nexmark":
		advice = "make up rows with the type simulator"
	case "redis":
		advice = `redis is for a table with KIND="lookup", and redisSub for a stream`
	}
	return fmt.Errorf("source type %.40s not found: %s", sourceType, advice)
}

// SourceTypes returns the types that a stream or a scan table can have, in order.
func SourceTypes() []string { return slices.Sorted(maps.Keys(sourceTypes)) }

// LookupTypes returns those that a lookup table can have, in order.
func LookupTypes() []string {
	return slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(lookupTypes)), "memory")))
}

// addCache reads the key lookup.
func (s *stream) addCache(table settings) {
	const forEver = 10 * 365 * 24 * time.Hour
	p := s.props.Object("lookup")
	isCached, lifetime, cachesMisses := p.Bool("cache", false), p.Duration("cacheTtl", 0), p.Bool("cacheMissingKey", false)
	if !isCached || table == nil || table["source"] == "inline" {
		return
	}
	table["cacheTtl"] = cmp.Or(lifetime, forEver).String()
	set(table, "refetchMisses", !cachesMisses)
}

// decoderPrefixes start the ids of a stream's first and second decoder.
var decoderPrefixes = [...]string{"decode_", "payload_"}

// addReader adds a stream's endpoint and its decoders.
func (b *builder) addReader(s *stream, r reader, source *Source, hasSiblings bool) error {
	id := escaped(s.name)
	source.Endpoint, source.Reader, source.KeepsSession = EndpointID(s.name), b.chain.RuleChain.ID, r.keepsSession
	if path, isFile := r.settings["path"].(string); isFile && r.endpoint == spoolType {
		b.Paths = append(b.Paths, path)
	}
	next := queryID
	for i, decoder := range slices.Backward(s.decoders(r)) {
		source.Decoder = decoderPrefixes[i] + id
		b.chain.addNode(source.Decoder, "x/streamDecode", decoder)
		b.chain.connect(source.Decoder, types.Success, next)
		next, b.decoders = source.Decoder, append(b.decoders, source.Decoder)
	}
	if s.rule == "" {
		shared, subscriber, err := share(s.name, source.Endpoint, r)
		if err != nil {
			return err
		}
		b.Shared, source.Reader, r = append(b.Shared, shared), shared.ID, subscriber
	}
	if hasSiblings {
		r.settings["messageType"] = s.name
	}
	if b.isTest {
		r.settings["durability"] = "none"
	}
	b.chain.addEndpoint(source.Endpoint, r, next)
	return nil
}

// SharedPrefix starts the id of a shared stream's chain. It has no dot, which RuleGo-Server refuses in an id.
const SharedPrefix = "stream--"

// share returns the chain that reads a shared stream, and the reader by which a rule hears it.
// The chain passes bytes on as they came, so that each rule has its own errors of decoding.
func share(name, endpointID string, r reader) (shared Chain, subscriber reader, err error) {
	topic := "$ekuiper/streams/" + escaped(name) // no wildcard matches a topic that starts with $
	d := newDefinition(SharedPrefix+escaped(name), "Shared stream "+name)
	d.addEndpoint(endpointID, r, "publish")
	d.addNode("publish", publishType, settings{"topic": topic})
	shared, err = d.chain()
	return shared, reader{endpoint: memoryType, settings: settings{"keepTopic": true}, paths: []string{topic}}, err
}

// clientName tells this reader from all others on a server.
func (s *stream) clientName() string {
	if s.rule == "" {
		return escaped(s.name)
	}
	return escaped(s.rule) + "-" + escaped(s.name)
}
