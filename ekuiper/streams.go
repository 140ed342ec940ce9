package ekuiper

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/describe"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/engine/declaration"
)

// streams are the routes of streams, or the like ones of tables.
type streams struct {
	registry *registry.Registry
	kind     declaration.Kind
}

func (s *Server) streamRoutes() routeTable {
	all := routeTable{}
	for _, kind := range []declaration.Kind{declaration.Stream, declaration.Table} {
		// The registry is not there before Start.
		of := func(handle func(streams, *http.Request) (answer.Answer, error)) handler {
			return func(r *http.Request) (answer.Answer, error) { return handle(streams{s.registry, kind}, r) }
		}
		path := " /" + string(kind)
		maps.Copy(all, routeTable{
			"GET" + path + "s":               of(streams.list),
			"POST" + path + "s":              of(streams.execute),
			"GET" + path + "details":         of(streams.details),
			"GET" + path + "s/{name}":        of(streams.get),
			"PUT" + path + "s/{name}":        of(streams.replace),
			"DELETE" + path + "s/{name}":     of(streams.drop),
			"GET" + path + "s/{name}/schema": of(streams.schema),
		})
	}
	return all
}

func title(kind declaration.Kind) string { return strings.ToUpper(string(kind[:1])) + string(kind[1:]) }

// streamError gives the code of streams to an error that has none.
func streamError(prefix string, err error) error {
	return answer.Prefix(prefix, answer.WithCode(answer.Stream, err))
}

// declarations returns them in order of their names. The kind of table is scan, lookup, or anything else for both.
func (s streams) declarations(tableKind string) (all []*declaration.Statement) {
	var texts map[string]string
	s.registry.View(func(c *catalog.Catalog) { texts = maps.Clone(registry.StatementsOf(c, s.kind)) })
	isNarrowed := s.kind == declaration.Table && slices.Contains([]string{"scan", "lookup"}, tableKind)
	for _, name := range sortedNames(texts) {
		statement, err := declaration.Parse(texts[name])
		if err == nil && (!isNarrowed || cmp.Or(statement.Options["KIND"], "scan") == tableKind) {
			all = append(all, statement)
		}
	}
	return all
}

func (s streams) names(tableKind string) []string {
	names := []string{}
	for _, statement := range s.declarations(tableKind) {
		names = append(names, statement.Name)
	}
	return names
}

func (s streams) list(r *http.Request) (answer.Answer, error) {
	return answer.JSON(s.names(r.URL.Query().Get("kind")))
}

func (s streams) details(r *http.Request) (answer.Answer, error) {
	type detail struct {
		Name   string `json:"name"`
		Type   string `json:"type"`
		Format string `json:"format"`
	}
	details := []detail{}
	for _, d := range s.declarations(r.URL.Query().Get("kind")) {
		details = append(details, detail{d.Name, strings.ToLower(catalog.SourceType(d)), strings.ToLower(cmp.Or(d.Options["FORMAT"], "json"))})
	}
	return answer.JSON(details)
}

func readSQL(r *http.Request) (string, error) {
	var body struct{ SQL string }
	err := decode(r, "Invalid body: Error decoding the statement descriptor", &body)
	return body.SQL, err
}

// execute takes any statement about streams or tables, whichever the route is of.
func (s streams) execute(r *http.Request) (answer.Answer, error) {
	sql, err := readSQL(r)
	if err != nil {
		return refuse(err)
	}
	var text string
	statement, err := declaration.Parse(sql)
	if err == nil {
		text, err = streams{s.registry, statement.Kind}.run(statement, sql)
	} else if _, queryErr := declaration.Sources(sql); queryErr == nil {
		err = fmt.Errorf("Invalid stream statement: %.200s", sql)
	}
	if err != nil {
		return refuse(answer.Errorf(answer.Stream, "%s command error: %w", title(s.kind), err))
	}
	return created("%s", text), nil
}

func (s streams) run(statement *declaration.Statement, sql string) (string, error) {
	name := statement.Name
	switch statement.Verb {
	case declaration.Create:
		if err := answer.CheckID(name); err != nil {
			return "", err
		}
		if err := s.registry.CreateStream(statement, sql); err != nil {
			return "", fmt.Errorf("Create %s fails: %w.", s.kind, err)
		}
		return fmt.Sprintf("%s %s is created.", title(s.kind), name), nil
	case declaration.Show:
		return cmp.Or(strings.Join(s.names(""), "\n"), fmt.Sprintf("No %s definitions are found.", s.kind)), nil
	case declaration.Drop:
		if err := s.registry.DropStream(s.kind, name, false); err != nil {
			return "", fmt.Errorf("Drop %s fails: %w.", s.kind, err)
		}
		return fmt.Sprintf("%s %s is dropped.", title(s.kind), name), nil
	default: // eKuiper's EXPLAIN gives only a placeholder
		declared, err := s.declaration(name)
		if err != nil {
			return "", err
		}
		return describe.AsText(declared), nil
	}
}

func (s streams) declaration(name string) (*declaration.Statement, error) {
	declared, err := s.registry.Declaration(s.kind, name)
	if err != nil {
		return nil, answer.Errorf(answer.Stream, "Describe %s fails, %w.", s.kind, err)
	}
	return declared, nil
}

func (s streams) get(r *http.Request) (answer.Answer, error) {
	if err := answer.CheckID(r.PathValue("name")); err != nil {
		return refuse(err)
	}
	declared, err := s.declaration(r.PathValue("name"))
	if err != nil {
		return refuse(fmt.Errorf("describe %s error: %w", s.kind, err))
	}
	return answer.JSON(describe.AsJSON(declared))
}

func (s streams) replace(r *http.Request) (answer.Answer, error) {
	name := r.PathValue("name")
	sql, err := readSQL(r)
	if err := cmp.Or(answer.CheckID(name), err); err != nil {
		return refuse(err)
	}
	return ok("%s %s is replaced.", title(s.kind), name), streamError(title(s.kind)+" command error", s.registry.ReplaceStream(s.kind, name, sql))
}

func (s streams) drop(r *http.Request) (answer.Answer, error) {
	name := r.PathValue("name")
	if err := answer.CheckID(name); err != nil {
		return refuse(err)
	}
	force, _ := strconv.ParseBool(r.URL.Query().Get("force")) // anything else is no
	err := s.registry.DropStream(s.kind, name, force)
	if errors.As(err, new(registry.InUseError)) {
		return refuse(err)
	}
	return ok("%s %s is dropped.", title(s.kind), name), streamError(fmt.Sprintf("delete %s error", s.kind), err)
}

func (s streams) schema(r *http.Request) (answer.Answer, error) {
	declared, err := s.declaration(r.PathValue("name"))
	if err == nil && declared.Options["SCHEMAID"] != "" {
		var schemas map[string]catalog.Schema
		s.registry.View(func(c *catalog.Catalog) { schemas = maps.Clone(c.Schemas) })
		declared.Fields, err = describe.ProtoFields(r.Context(), schemas, declared.Options["SCHEMAID"])
	}
	if err != nil {
		return refuse(streamError(fmt.Sprintf("get schema of %s error", s.kind), err))
	}
	return answer.JSON(describe.Schema(declared.Fields))
}
