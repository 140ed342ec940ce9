package registry

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/store"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/host"
	"github.com/weirsql/weir/internal/secret"
)

// The store's sections are those of an export, and these. A configuration key is named TYPE/KEY.
const (
	ruleSection    = export.Rules
	noteSection    = "notes"
	settingSection = "settings"
	timeZoneName   = "timezone"
)

// item returns the change of one value, or its removal if that is nil.
func item(section, name string, value any) store.Values {
	var text json.RawMessage
	if value != nil {
		text, _ = json.Marshal(value) // all that is stored came from JSON
	}
	return store.Values{{Section: section, Name: name}: text}
}

// KeysOf returns the configuration keys of a section of an export, by type and key. It is nil for any other section.
func KeysOf(c *catalog.Catalog, section string) map[string]map[string]catalog.Props {
	switch section {
	case export.SourceKeys:
		return c.SourceKeys
	case export.SinkKeys:
		return c.SinkKeys
	case export.ConnectionKeys:
		return c.ConnectionKeys
	}
	return nil
}

// flatten returns all of a catalog but its rules and uploads.
func flatten(c *catalog.Catalog) store.Values {
	values := store.Values{}
	addItems(values, export.Streams, "", c.Streams)
	addItems(values, export.Tables, "", c.Tables)
	addItems(values, export.Schemas, "", c.Schemas)
	addItems(values, export.Scripts, "", c.Scripts)
	for _, section := range []string{export.SourceKeys, export.SinkKeys, export.ConnectionKeys} {
		for connector, keys := range KeysOf(c, section) {
			addItems(values, section, connector+"/", keys)
		}
	}
	if c.TimeZone != "" {
		maps.Copy(values, item(settingSection, timeZoneName, c.TimeZone))
	}
	return values
}

func addItems[T any](values store.Values, section, prefix string, items map[string]T) {
	for name, value := range items {
		maps.Copy(values, item(section, prefix+name, value))
	}
}

// build is the reverse of flatten.
func build(values store.Values) (*catalog.Catalog, error) {
	c := catalog.New()
	for key, value := range values {
		if err := enter(c, key, value); err != nil {
			return nil, fmt.Errorf("the stored item %s of %s: %w", key.Name, key.Section, err)
		}
	}
	return c, nil
}

// enter makes one change to a catalog.
func enter(c *catalog.Catalog, key store.Key, value json.RawMessage) error {
	switch key.Section {
	case export.Streams:
		return enterItem(c.Streams, key.Name, value)
	case export.Tables:
		return enterItem(c.Tables, key.Name, value)
	case export.Schemas:
		return enterItem(c.Schemas, key.Name, value)
	case export.Scripts:
		return enterItem(c.Scripts, key.Name, value)
	case export.SourceKeys, export.SinkKeys, export.ConnectionKeys:
		return enterKey(c, key, value)
	case settingSection:
		return json.Unmarshal(value, &c.TimeZone)
	}
	return nil
}

func enterItem[T any](items map[string]T, name string, value json.RawMessage) error {
	if value == nil {
		delete(items, name)
		return nil
	}
	var decoded T
	err := json.Unmarshal(value, &decoded)
	items[name] = decoded
	return err
}

// enterKey keeps the named connections too, which in eKuiper are the keys of connections.
func enterKey(c *catalog.Catalog, key store.Key, value json.RawMessage) error {
	connector, name, _ := strings.Cut(key.Name, "/")
	byType := KeysOf(c, key.Section)
	if byType[connector] == nil {
		byType[connector] = map[string]catalog.Props{}
	}
	err := enterItem(byType[connector], name, value)
	HideSecrets(byType[connector][name])
	if len(byType[connector]) == 0 {
		delete(byType, connector)
	}
	if key.Section != export.ConnectionKeys {
		return err
	}
	delete(c.Connections, name)
	for connector, keys := range byType {
		if properties, exists := keys[name]; exists && connector > c.Connections[name].Type {
			c.Connections[name] = catalog.Connection{ID: name, Type: connector, Props: properties}
		}
	}
	return err
}

// shortestSecret is the length from which a secret is kept out of logs. To hide every "1234" would spoil them.
const shortestSecret = 6

// HideSecrets keeps the passwords and tokens among some properties out of logs and errors.
func HideSecrets(properties catalog.Props) {
	for name, value := range properties {
		switch value := value.(type) {
		case map[string]any:
			HideSecrets(value)
		case []any: // as a WebSocket's requestHeader has for each header
			for _, element := range value {
				HideSecrets(catalog.Props{name: element})
			}
		case string:
			if secret.IsName(name) && len(value) >= shortestSecret {
				secret.Add(value, secret.Mask)
			}
		}
	}
}

// commit stores changes, and then makes them to the catalog. A stream with TEMP is not stored.
func (r *Registry) commit(changes store.Values) error {
	stored := maps.Clone(changes)
	for key, value := range changes {
		var sql string
		if (key.Section == export.Streams || key.Section == export.Tables) && json.Unmarshal(value, &sql) == nil && isTemp(sql) {
			stored[key] = nil
		}
	}
	if err := r.store.Write(stored); err != nil {
		return fmt.Errorf("%w: %w", host.ErrStorage, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	changesTables := false
	for key, value := range changes {
		changesTables = changesTables || key.Section == export.Tables
		if key.Section == noteSection {
			r.notes[key.Name] = value
		}
		_ = enter(r.catalog, key, value) // it was encoded from the same type
	}
	if changesTables {
		r.keepTables(r.catalog.Tables)
	}
	return nil
}

func isTemp(sql string) bool {
	statement, err := declaration.Parse(sql)
	return err == nil && statement.Options["TEMP"] == "true"
}
