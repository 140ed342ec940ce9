package export

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/internal/rowfile"
)

// object has the members of a JSON object, still as JSON.
type object = map[string]json.RawMessage

var errNoExport = errors.New("it is no export of eKuiper's: it has none of the sections streams, tables and rules")

// Read reads a document of any form, also as the body of an import has it, in {"content": …}.
// It fails only if the text as a whole is no export.
func Read(text []byte) (*Document, error) {
	sections, isYAML, err := parse(text)
	if err != nil {
		return nil, err
	}
	if content := sections["content"]; content != nil {
		sections, isYAML, err = parse(unquoted(content))
		if err != nil {
			return nil, fmt.Errorf("content: %w", err)
		}
	}
	d := &Document{Catalog: catalog.New()}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		if err := d.readSection(name, sections[name]); err != nil {
			return nil, err
		}
	}
	if len(d.Unknown) > 0 && len(d.Unknown) == len(sections) {
		return nil, errNoExport
	}
	if isYAML {
		d.Form = YAML
	}
	for name := range d.Catalog.Tables {
		if d.Catalog.Streams[name] != "" {
			delete(d.Catalog.Tables, name)
			d.Problems = append(d.Problems, Problem{Tables, name, "a stream has the same name"})
		}
	}
	return d, nil
}

// parse returns the sections of JSON or YAML.
func parse(stored []byte) (sections object, isYAML bool, _ error) {
	text, err := io.ReadAll(rowfile.Decode(bytes.NewReader(stored)))
	if err != nil || !utf8.Valid(text) {
		return nil, false, errors.New("it is not text in UTF-8 or UTF-16: save it as UTF-8")
	}
	trimmed := bytes.TrimSpace(text)
	if len(trimmed) == 0 {
		return nil, false, errors.New("it is empty")
	}
	isYAML = trimmed[0] != '{' && trimmed[0] != '['
	if isYAML {
		text, err = fromYAML(text)
		if err != nil {
			return nil, true, err
		}
	}
	err = json.Unmarshal(text, &sections)
	if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
		before := text[:min(int(syntax.Offset), len(text))]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		return nil, false, fmt.Errorf("line %d, column %d: it is not valid JSON: %w", 1+bytes.Count(before, []byte("\n")), column, err)
	}
	if err != nil || sections == nil {
		return nil, isYAML, errNoExport
	}
	return sections, isYAML, nil
}

// fromYAML returns a YAML document as JSON.
func fromYAML(text []byte) ([]byte, error) {
	var root yaml.Node
	var whole any
	err := yaml.Unmarshal(text, &root)
	if err == nil {
		keepAsText(&root)
		err = root.Decode(&whole)
	}
	if err != nil {
		return nil, fmt.Errorf("it is neither JSON nor valid YAML: %w", err)
	}
	return marshal(whole)
}

// keepAsText marks as text what JSON has no other place for: dates, and keys that look like numbers.
func keepAsText(node *yaml.Node) {
	for i, child := range node.Content {
		isKey := node.Kind == yaml.MappingNode && i%2 == 0 && child.Tag != "!!merge"
		if child.Kind == yaml.ScalarNode && (isKey || child.Tag == "!!timestamp") {
			child.Tag = "!!str"
		}
		keepAsText(child)
	}
}

// unquoted returns what JSON text holds, and any other value as it is. So an item may be an object, or the text of one.
func unquoted(value json.RawMessage) []byte {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return value
	}
	return []byte(text)
}

func (d *Document) readSection(given string, value json.RawMessage) error {
	for section, read := range d.readers() {
		if !strings.EqualFold(section, given) {
			continue
		}
		var items object
		if json.Unmarshal(value, &items) != nil {
			return fmt.Errorf("%s must be an object that has each item under its name", section)
		}
		if section != Streams && section != Tables && section != Rules {
			d.Form = Data
		}
		for _, name := range slices.Sorted(maps.Keys(items)) {
			if err := read(name, unquoted(items[name])); err != nil {
				d.Problems = append(d.Problems, Problem{section, name, err.Error()})
			}
		}
		return nil
	}
	d.Unknown = append(d.Unknown, given)
	return nil
}
