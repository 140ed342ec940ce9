package ekuiper

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/metadata"
	"github.com/weirsql/weir/ekuiper/internal/probe"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// connectors are the routes of the catalogue and the configuration keys of sources, of sinks or of connections.
type connectors struct {
	*Server
	kind metadata.Kind
	// section is that of its keys in an export.
	section string
}

func (s *Server) metadataRoutes() routeTable {
	all := routeTable{
		"GET /metadata/functions": func(*http.Request) (answer.Answer, error) { return answer.JSON(metadata.Functions()) },
		// Operators are the nodes of graph rules.
		"GET /metadata/operators":                  listNothing,
		"GET /metadata/resource":                   s.getSourceKeys,
		"GET /metadata/resources":                  s.listKeys,
		"POST /metadata/sources/connection/{type}": s.testConnection("source"),
		"POST /metadata/sinks/connection/{type}":   s.testConnection("sink"),
		"POST /metadata/lookups/connection/{type}": s.testConnection("lookup source"),
	}
	for _, c := range []connectors{{s, metadata.Sources, export.SourceKeys}, {s, metadata.Sinks, export.SinkKeys}, {s, metadata.Connections, export.ConnectionKeys}} {
		path := " /metadata/" + string(c.kind)
		maps.Copy(all, routeTable{
			"GET" + path:                               c.list,
			"GET" + path + "/{type}":                   c.form,
			"GET" + path + "/yaml/{type}":              c.withType(c.getKeys),
			"PUT" + path + "/{type}/confKeys/{key}":    c.withType(c.putKey),
			"DELETE" + path + "/{type}/confKeys/{key}": c.withType(c.deleteKey),
		})
	}
	return all
}

func (c connectors) list(r *http.Request) (answer.Answer, error) {
	if c.kind == metadata.Sources && strings.EqualFold(r.URL.Query().Get("kind"), "lookup") {
		return answer.JSON(metadata.List(metadata.Lookups))
	}
	return answer.JSON(metadata.List(c.kind))
}

func (c connectors) form(r *http.Request) (answer.Answer, error) {
	name, code := r.PathValue("type"), answer.ConfKey
	if c.kind == metadata.Connections {
		code = answer.Unclassified
	}
	if !metadata.Has(c.kind, name) {
		return refuse(answer.Errorf(code, "This plugin was not found:%.100s", name))
	}
	return answer.JSON(metadata.Form(c.kind, name))
}

// withType refuses a type that Weir lacks, unless an import has brought keys of it.
func (c connectors) withType(handle func(*http.Request, string) (answer.Answer, error)) handler {
	return func(r *http.Request) (answer.Answer, error) {
		name := r.PathValue("type")
		if !metadata.Has(c.kind, name) && (c.kind != metadata.Connections || !probe.Knows(name)) && len(c.keys(name)) == 0 {
			return refuse(answer.Errorf(answer.ConfKey, "This plugin was not found:%s.%.100s", c.kind, name))
		}
		return handle(r, name)
	}
}

// keys returns those of a type, with the ones that eKuiper ships for sources.
func (c connectors) keys(connector string) map[string]catalog.Props {
	keys := map[string]catalog.Props{}
	if c.kind == metadata.Sources {
		maps.Copy(keys, translate.SourceDefaults(connector, c.options.Environment))
	}
	c.registry.View(func(all *catalog.Catalog) { maps.Copy(keys, registry.KeysOf(all, c.section)[connector]) })
	return keys
}

func (c connectors) getKeys(_ *http.Request, connector string) (answer.Answer, error) {
	return answer.JSON(c.keys(connector))
}

func (c connectors) putKey(r *http.Request, connector string) (answer.Answer, error) {
	if err := answer.CheckID(r.PathValue("key")); err != nil {
		return refuse(answer.Prefix("Invalid confKey", err))
	}
	var properties catalog.Props
	if err := decode(r, "Type conversion failed:"+connector, &properties); err != nil {
		return refuse(answer.WithCode(answer.ConfKey, err))
	}
	if properties == nil {
		return refuse(answer.Errorf(answer.ConfKey, "Type conversion failed:%s: the body must be an object", connector))
	}
	return answer.Answer{}, answer.WithCode(answer.ConfKey, c.registry.PutKey(c.section, connector, r.PathValue("key"), properties))
}

func (c connectors) deleteKey(r *http.Request, connector string) (answer.Answer, error) {
	if err := answer.CheckID(r.PathValue("key")); err != nil {
		return refuse(answer.Prefix("Invalid confKey", err))
	}
	return answer.Answer{}, answer.WithCode(answer.ConfKey, c.registry.DeleteKey(c.section, connector, r.PathValue("key")))
}

func (s *Server) getSourceKeys(r *http.Request) (answer.Answer, error) {
	wanted, found := r.URL.Query().Get("sourceType"), map[string]map[string]catalog.Props{}
	for _, connector := range metadata.Names(metadata.Connections) { // which are all the sources
		for key, properties := range (connectors{s, metadata.Sources, export.SourceKeys}).keys(connector) {
			if wanted == "" || properties["sourceType"] == wanted {
				catalog.SetKey(found, connector, key, properties)
			}
		}
	}
	return answer.JSONAsText(found)
}

func (s *Server) listKeys(*http.Request) (answer.Answer, error) {
	list := func(byType map[string]map[string]catalog.Props) (groups []map[string]string) {
		for _, connector := range sortedNames(byType) {
			group := map[string]string{}
			for key := range byType[connector] {
				group[key] = connector
			}
			groups = append(groups, group)
		}
		return groups
	}
	var resources map[string]any
	s.registry.View(func(c *catalog.Catalog) {
		resources = map[string]any{"sources": list(c.SourceKeys), "sinks": list(c.SinkKeys)}
	})
	return answer.JSONAsText(resources)
}

func (s *Server) testConnection(what string) handler {
	return func(r *http.Request) (answer.Answer, error) {
		var properties catalog.Props
		if err := decode(r, "Invalid body", &properties); err != nil {
			return refuse(err)
		}
		registry.HideSecrets(properties)
		if id := props.New(properties).String("connectionSelector", ""); id != "" {
			named, err := s.connection(id)
			if err != nil {
				return refuse(err)
			}
			maps.Copy(properties, named.Props)
		}
		err := s.prober.Try(r.Context(), r.PathValue("type"), properties)
		if errors.Is(err, probe.ErrNoServer) {
			return refuse(fmt.Errorf("%s %.100s %w", what, r.PathValue("type"), err))
		}
		return answer.Answer{}, err
	}
}
