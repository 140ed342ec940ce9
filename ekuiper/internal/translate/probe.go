package translate

import (
	"encoding/json"
	"fmt"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
)

// Probe is a source by itself, for a test of its connection.
type Probe struct {
	// Endpoint is the type of the endpoint, or empty for a table that a SQL node loads or looks up.
	Endpoint string
	// Settings are the endpoint's configuration or the table's entry, and Paths those of its routers. Their text is not protected from expansion.
	Settings map[string]any
	Paths    []string
}

// NewProbe translates the properties of a source, or of a lookup table, as a rule test would.
func NewProbe(c *catalog.Catalog, sourceType string, isLookup bool, properties catalog.Props, place Place) (*Probe, error) {
	extra, err := json.Marshal(properties)
	if err != nil {
		return nil, err
	}
	statement := &declaration.Statement{Kind: declaration.Stream, Name: "probe", Options: map[string]string{"TYPE": sourceType, "EXTRA": string(extra)}}
	statement.Options["DATASOURCE"], _ = properties["datasource"].(string)
	if statement.Options["DATASOURCE"] == "" {
		statement.Options["DATASOURCE"] = map[string]string{"redis": "0", "file": "."}[sourceType]
	}
	if statement.Options["DATASOURCE"] == "" && sourceType != "httppull" {
		statement.Options["DATASOURCE"] = "probe"
	}
	if isLookup {
		statement.Kind, statement.Options["KIND"] = declaration.Table, "lookup"
	}
	b := &builder{catalog: c, rule: catalog.Rule{ID: "probe"}, place: place, isTest: true}
	s := b.newStream(statement, sourceType, nil)
	table, r, err := s.translate(sourceType)
	if err != nil {
		return nil, err
	}
	if err := s.props.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", sourceType, err)
	}
	if table != nil {
		return &Probe{Settings: table}, nil
	}
	return &Probe{r.endpoint, r.settings, r.paths}, nil
}

// CheckStream returns what would keep any rule from reading a stream or a table.
func CheckStream(c *catalog.Catalog, statement *declaration.Statement, place Place) error {
	b := &builder{catalog: c, rule: catalog.Rule{ID: "check"}, place: place, chain: newDefinition("check", "")}
	return b.addDeclared(statement, false)
}
