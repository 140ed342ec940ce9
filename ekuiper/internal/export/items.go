package export

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/engine/declaration"
)

// itemReader adds an item of a section to the catalog, or says why it cannot.
type itemReader func(name string, item []byte) error

func (d *Document) readers() map[string]itemReader {
	const noPlugins = "Weir loads no plugins: use a built-in source or sink, a function in JavaScript, or a RuleGo node"
	readers := map[string]itemReader{
		Streams:         statementReader(declaration.Stream, d.Catalog.Streams),
		Tables:          statementReader(declaration.Table, d.Catalog.Tables),
		Rules:           d.readRule,
		Schemas:         d.readSchema,
		Uploads:         d.readUpload,
		Scripts:         d.readScript,
		NativePlugins:   refuse(noPlugins),
		PortablePlugins: refuse(noPlugins),
		Services:        refuse("Weir calls no external service from SQL: use an httppull lookup table, a function in JavaScript, or RuleGo's restApiCall node"),
	}
	for _, section := range keySections(d.Catalog) {
		readers[section.name] = func(name string, item []byte) error { return d.readKeys(section, name, item) }
	}
	return readers
}

func refuse(cause string) itemReader {
	return func(string, []byte) error { return errors.New(cause) }
}

func statementReader(kind declaration.Kind, into map[string]string) itemReader {
	return func(name string, item []byte) error {
		text := string(item)
		var inYAML struct{ SQL string }
		if json.Unmarshal(item, &inYAML) == nil {
			text = inYAML.SQL
		}
		statement, err := declaration.Parse(text)
		switch {
		case err != nil:
			return err
		case statement.Verb != declaration.Create || statement.Kind != kind:
			return fmt.Errorf("it must be a CREATE %s statement", strings.ToUpper(string(kind)))
		case statement.Name != name:
			return fmt.Errorf("its statement creates %.100q, which is another name", statement.Name)
		}
		into[name] = text
		return nil
	}
}

func (d *Document) readRule(id string, item []byte) error {
	if _, err := catalog.ParseRule(id, item); err != nil {
		return err
	}
	d.Catalog.Rules[id] = item
	return nil
}

// readKeys takes all the keys of a type, or in YAML one key.
func (d *Document) readKeys(section keySection, name string, item []byte) error {
	connectorType, keys := name, map[string]catalog.Props{}
	var err error
	if parts := strings.SplitN(name, ".", 3); len(parts) == 3 && parts[0] == section.prefix {
		var properties catalog.Props
		err = json.Unmarshal(item, &properties)
		connectorType, keys[parts[2]] = parts[1], properties
	} else {
		err = json.Unmarshal(item, &keys)
	}
	if err != nil {
		return errors.New("each configuration key must be a JSON object of properties")
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		catalog.SetKey(section.keys, connectorType, key, keys[key])
		if section.name == ConnectionKeys {
			d.Catalog.Connections[key] = catalog.Connection{ID: key, Type: connectorType, Props: keys[key]}
		}
	}
	return nil
}

func readFile(name string, item []byte) (file, error) {
	var members map[string]any
	if json.Unmarshal(item, &members) != nil || members == nil {
		return file{}, errors.New("it must be a JSON object with a name and a content")
	}
	p := props.New(members)
	f := file{
		Type: p.String("type", "protobuf"), Name: cmp.Or(p.String("name", ""), name), Content: p.String("content", ""),
		URL: cmp.Or(p.String("file", ""), p.String("filePath", "")), Version: p.String("version", ""),
	}
	for _, key := range []string{"soFile", "soPath"} {
		p.Refuse(key, "Weir loads no plugins, and reads the .proto file itself, so leave it out")
	}
	if !filepath.IsLocal(f.Name) || f.Name == "." || strings.ContainsAny(f.Name, "/\\\x00") {
		p.Failf("name", "must be that of a file, with no folder")
	}
	return f, p.Err()
}

func (d *Document) readSchema(name string, item []byte) error {
	f, err := readFile(strings.TrimPrefix(name, "protobuf_"), item)
	switch {
	case f.Type != "" && f.Type != "protobuf":
		return fmt.Errorf("a schema of the type %.20s needs one of eKuiper's plugins: use protobuf, or the format binary and functions in SQL", f.Type)
	case err != nil:
		return err
	case f.Content != "":
		d.Catalog.Schemas[f.Name] = catalog.Schema{Content: f.Content, Version: f.Version}
	case f.URL != "":
		d.Remotes = append(d.Remotes, Remote{Schemas, f.Name, f.URL, f.Version})
	default:
		return errors.New("it has neither a content nor a file")
	}
	return nil
}

func (d *Document) readUpload(name string, item []byte) error {
	f, err := readFile(name, item)
	switch encoded, isBytes := strings.CutPrefix(f.URL, bytesURL); {
	case err != nil:
		return err
	case isBytes:
		content, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return fmt.Errorf("file: %w", err)
		}
		d.Catalog.Uploads[f.Name] = content
	case f.URL != "":
		d.Remotes = append(d.Remotes, Remote{Section: Uploads, Name: f.Name, URL: f.URL})
	default:
		d.Catalog.Uploads[f.Name] = []byte(f.Content)
	}
	return nil
}

func (d *Document) readScript(name string, item []byte) error {
	var script catalog.Script
	if json.Unmarshal(item, &script) != nil || script.Script == "" {
		return errors.New("it must be a JSON object with an id and a script")
	}
	script.ID = cmp.Or(script.ID, name)
	d.Catalog.Scripts[script.ID] = script
	return nil
}
