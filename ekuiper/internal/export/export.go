// Package export reads and writes the documents that eKuiper exports.
package export

import (
	"errors"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
)

// Form is a kind of document.
type Form int

// The forms: those of /ruleset/export and /data/export, which are JSON, and the YAML of /v2/data/export.
const (
	Ruleset Form = iota
	Data
	YAML
)

// Problem is an item of a document that is not in its catalog.
type Problem struct {
	// Section is named as in a document of the form Data, such as rules, sourceConfig or nativePlugins.
	Section, Name string
	Cause         string
}

// Document is an export that has been read.
type Document struct {
	Form Form
	// Catalog has no nil map.
	Catalog *catalog.Catalog
	// Problems has the items that are malformed, and those that Weir cannot have, such as plugins.
	Problems []Problem
}

// Read reads a document of any form. It fails only if the text as a whole is no export.
func Read(text []byte) (*Document, error) { return nil, errors.New("exports cannot be read yet") }

// Write returns the catalog as a document that eKuiper can import.
func Write(c *catalog.Catalog, form Form) ([]byte, error) {
	return nil, errors.New("exports cannot be written yet")
}

// Needed returns the part of a catalog that holds some rules and all that they need.
func Needed(c *catalog.Catalog, rules []string) *catalog.Catalog { return c }
