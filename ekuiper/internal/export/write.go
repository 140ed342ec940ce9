package export

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
)

// items are those of a section, by name.
type items = map[string]any

// Write returns the catalog as a document that eKuiper can import.
func Write(c *catalog.Catalog, form Form) ([]byte, error) {
	sections := map[string]items{Streams: itemsOf(c.Streams), Tables: itemsOf(c.Tables), Rules: itemsOf(c.Rules)}
	if form != Ruleset {
		addData(sections, c, form)
	}
	if form == YAML {
		return writeYAML(sections)
	}
	return writeJSON(sections)
}

func itemsOf[T any](byName map[string]T) items {
	all := make(items, len(byName))
	for name, item := range byName {
		all[name] = item
	}
	return all
}

func addData(sections map[string]items, c *catalog.Catalog, form Form) {
	for _, name := range []string{NativePlugins, PortablePlugins, Services, Schemas, Uploads} {
		sections[name] = items{}
	}
	sections[Scripts] = itemsOf(c.Scripts)
	for name, schema := range c.Schemas {
		sections[Schemas]["protobuf_"+name] = file{Type: "protobuf", Name: name, Content: schema.Content, Version: schema.Version}
	}
	for name, content := range c.Uploads {
		if utf8.Valid(content) {
			sections[Uploads][name] = file{Name: name, Content: string(content)}
		} else {
			sections[Uploads][name] = file{Name: name, URL: bytesURL + base64.StdEncoding.EncodeToString(content)}
		}
	}
	for _, section := range keySections(c) {
		sections[section.name] = section.items(form)
	}
}

func (s keySection) items(form Form) items {
	all := items{}
	for connectorType, keys := range s.keys {
		for key, properties := range keys {
			if form == YAML {
				all[s.prefix+"."+connectorType+"."+key] = properties
			} else {
				all[connectorType] = keys
			}
		}
	}
	return all
}

// writeJSON writes each item as text, which for most is JSON in its turn.
func writeJSON(sections map[string]items) ([]byte, error) {
	for _, section := range sections {
		for name, item := range section {
			switch item := item.(type) {
			case string:
			case json.RawMessage:
				section[name] = string(item)
			default:
				text, err := marshal(item)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", name, err)
				}
				section[name] = string(text)
			}
		}
	}
	return marshal(sections)
}

func writeYAML(sections map[string]items) ([]byte, error) {
	document := map[string]items{}
	for title, section := range sections {
		for name, item := range section {
			var err error
			section[name], err = inYAML(name, item)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		if len(section) > 0 || title == Streams || title == Rules {
			document[strings.ToLower(title[:1])+title[1:]] = section
		}
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}

func inYAML(name string, item any) (any, error) {
	switch item := item.(type) {
	case string:
		return items{"sql": item}, nil
	case catalog.Script:
		return items{"id": item.ID, "description": item.Description, "script": item.Script, "isAgg": item.IsAggregate}, nil
	case json.RawMessage:
		rule := items{"id": name, "triggered": true} // in YAML, eKuiper takes a rule without it for a stopped one
		err := json.Unmarshal(item, &rule)
		return withIntegers(rule), err
	}
	return withIntegers(item), nil
}

// withIntegers copies a JSON value with its whole numbers as integers. YAML would write 3600000 as 3.6e+06, which is no duration to eKuiper.
func withIntegers(value any) any {
	switch value := value.(type) {
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<63 {
			return int64(value)
		}
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, member := range value {
			members[key] = withIntegers(member)
		}
		return members
	case []any:
		elements := make([]any, len(value))
		for i, element := range value {
			elements[i] = withIntegers(element)
		}
		return elements
	}
	return value
}

// marshal leaves the < and > of SQL as they are.
func marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}
