package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/weirsql/weir/host/server"
)

type document struct {
	whole map[string]any
	// routes finds the pattern of a request.
	routes   *http.ServeMux
	patterns []string
	schemas  sync.Map
}

var documented = sync.OnceValues(func() (*document, error) {
	text, err := os.ReadFile("../api/openapi.yaml")
	if err != nil {
		return nil, err
	}
	d := &document{routes: http.NewServeMux()}
	if err := yaml.Unmarshal(text, &d.whole); err != nil {
		return nil, err
	}
	for path, operations := range d.at("paths") {
		for method := range operations.(map[string]any) {
			if method != "parameters" {
				d.patterns = append(d.patterns, strings.ToUpper(method)+" "+path)
				d.routes.Handle(d.patterns[len(d.patterns)-1], http.NotFoundHandler())
			}
		}
	}
	return d, nil
})

// at returns nil if the document has no such object.
func (d *document) at(place ...string) map[string]any {
	object := d.whole
	for _, name := range place {
		object, _ = object[name].(map[string]any)
	}
	return object
}

// requireDocumented holds an answer of the API against the schema for its route and its status.
func requireDocumented(t *testing.T, response *http.Response, body []byte) {
	t.Helper()
	d, err := documented()
	require.NoError(t, err)
	_, pattern := d.routes.Handler(response.Request)
	method, path, isRoute := strings.Cut(pattern, " ")
	if !isRoute {
		return
	}
	place := []string{"paths", path, strings.ToLower(method), "responses", strconv.Itoa(response.StatusCode)}
	isJSON := response.Header.Get("Content-Type") == "application/json"
	if response.StatusCode >= http.StatusBadRequest && isJSON {
		place = []string{"components", "responses", "Error"}
	}
	require.NotNil(t, d.at(place...), "%s answered %d", pattern, response.StatusCode)
	if shared, ok := d.at(place...)["$ref"].(string); ok {
		place = strings.Split(shared, "/")[1:]
	}
	if !isJSON {
		return
	}
	var answer any
	require.NoError(t, json.Unmarshal(body, &answer), pattern)
	require.NoError(t, d.schemaAt(t, append(place, "content", "application/json", "schema")).Validate(answer), "%s: %s", pattern, body)
}

// schemaAt returns one of the document's, with the shared ones that it may refer to.
func (d *document) schemaAt(t *testing.T, place []string) *jsonschema.Resolved {
	t.Helper()
	name := strings.Join(place, " ")
	if known, ok := d.schemas.Load(name); ok {
		return known.(*jsonschema.Resolved)
	}
	require.NotNil(t, d.at(place...), name)
	text, err := json.Marshal(map[string]any{"allOf": []any{d.at(place...)}, "$defs": d.at("components", "schemas")})
	require.NoError(t, err)
	var schema jsonschema.Schema
	require.NoError(t, json.Unmarshal(bytes.ReplaceAll(text, []byte("#/components/schemas/"), []byte("#/$defs/")), &schema))
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err, name)
	d.schemas.Store(name, resolved)
	return resolved
}

func TestTheDocumentHasJustTheRoutes(t *testing.T) {
	d, err := documented()
	require.NoError(t, err)
	assert.ElementsMatch(t, d.patterns, server.Patterns())
	given := decode[map[string]any](t, serve(t, t.TempDir()).must("GET /api/v1/weir/openapi.json", ""))
	assert.Equal(t, fmt.Sprint(d.whole), fmt.Sprint(given))
}
