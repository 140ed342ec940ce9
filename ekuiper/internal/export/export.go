// Package export reads and writes the documents that eKuiper exports.
package export

import "github.com/weirsql/weir/ekuiper/internal/catalog"

// Form is a kind of document.
type Form int

// The forms: those of /ruleset/export and /data/export, which are JSON, and the YAML of /v2/data/export.
const (
	Ruleset Form = iota
	Data
	YAML
)

// The sections, as a document of the form Data names them. YAML has them all with a small first letter.
const (
	Streams         = "streams"
	Tables          = "tables"
	Rules           = "rules"
	NativePlugins   = "nativePlugins"
	PortablePlugins = "portablePlugins"
	SourceKeys      = "sourceConfig"
	SinkKeys        = "sinkConfig"
	ConnectionKeys  = "connectionConfig"
	Services        = "Service"
	Schemas         = "Schema"
	Uploads         = "uploads"
	Scripts         = "scripts"
)

// Problem is an item of a document that is not in its catalog.
type Problem struct {
	Section, Name string
	Cause         string
}

// Remote is an upload or a protobuf schema of which the document has only the URL.
type Remote struct {
	// Section is Uploads or Schemas, and Name the item's in a catalog.
	Section, Name string
	URL           string
	// Version is a schema's.
	Version string
}

// Document is an export that has been read.
type Document struct {
	Form Form
	// Catalog has no nil map. Each connection is in both Connections and ConnectionKeys.
	Catalog *catalog.Catalog
	// Problems has the items that are malformed, and those that Weir cannot have, such as plugins.
	Problems []Problem
	// Remotes are not in the catalog either.
	Remotes []Remote
	// Unknown names the sections that eKuiper does not know, and passes over.
	Unknown []string
}

// file is an upload or a schema in a document.
type file struct {
	Type    string `json:"type,omitempty" yaml:"type,omitempty"`
	Name    string `json:"name" yaml:"name"`
	Content string `json:"content,omitempty" yaml:"content,omitempty"`
	URL     string `json:"file,omitempty" yaml:"filePath,omitempty"`
	Version string `json:"version,omitempty" yaml:"version,omitempty"`
}

// bytesURL starts the URL that holds, in base64, an upload that is not text. A document has no other place for one.
const bytesURL = "data:application/octet-stream;base64,"

// keySection is one of those with configuration keys.
type keySection struct {
	name string
	// prefix starts the items' names in YAML, as in sources.mqtt.plant.
	prefix string
	keys   map[string]map[string]catalog.Props
}

func keySections(c *catalog.Catalog) []keySection {
	return []keySection{{SourceKeys, "sources", c.SourceKeys}, {SinkKeys, "sinks", c.SinkKeys}, {ConnectionKeys, "connections", c.ConnectionKeys}}
}
