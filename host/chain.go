// Package host loads rule chain files, checks them, and runs them in a stock RuleGo engine.
// A [Host] runs some files, and a [Folder] those of a directory, which come and go.
package host

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/host/variables"
	"github.com/weirsql/weir/internal/rowfile"
)

const (
	// maxFileBytes refuses a data file given in place of a chain before it fills the memory.
	maxFileBytes = 16 << 20
	// MaxChainBytes is the size of the largest chain that a running host is to be sent.
	MaxChainBytes = 2 << 20
)

// Chain is a rule chain file.
type Chain struct {
	Path string

	source     []byte
	definition types.RuleChain
	isolated   bool
	// wired is set once the definition can no longer change, to save working it out again.
	wired *wiring

	// foreign is the configuration that another host would give the chain, if it is checked for one.
	foreign *types.Config

	environment variables.Environment
	// unfilled has the variables that were refused, by the description of their node or endpoint.
	unfilled map[string][]Finding
}

// Load reads a chain file. Its errors start with the path.
func Load(path string) (*Chain, error) {
	source, err := readChain(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, source)
}

// Parse reads a chain's JSON. path names it in errors.
func Parse(path string, source []byte) (*Chain, error) {
	chain := &Chain{Path: path, source: source}
	// encoding/json would take such text, and change the names and literals in it.
	if !utf8.Valid(source) || bytes.IndexByte(source, 0) >= 0 {
		return nil, fmt.Errorf("%s: the text is not UTF-8; save the file in UTF-8", path)
	}
	if err := json.Unmarshal(source, &chain.definition); err != nil {
		return nil, chain.locate(err)
	}
	metadata := chain.definition.Metadata
	// RuleGo panics on a null in any of these lists.
	if slices.Contains(metadata.Nodes, nil) || slices.ContainsFunc(metadata.Endpoints, func(e *types.EndpointDsl) bool {
		return e == nil || slices.Contains(e.Routers, nil)
	}) {
		return nil, fmt.Errorf("%s: a node, an endpoint or a router is null", path)
	}
	for i, node := range metadata.Nodes {
		node.Id = cmp.Or(node.Id, fmt.Sprintf("node%d", i)) // as RuleGo names it
	}
	return chain, nil
}

func readChain(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	source, err := io.ReadAll(io.LimitReader(rowfile.Decode(file), maxFileBytes+1))
	if len(source) > maxFileBytes {
		return nil, fmt.Errorf("%s: over the limit of %d MiB for a chain", path, maxFileBytes>>20)
	}
	return source, err
}

// locate adds the line and column to an error of encoding/json.
func (c *Chain) locate(err error) error {
	var (
		syntax   *json.SyntaxError
		mismatch *json.UnmarshalTypeError
		offset   int64
	)
	switch {
	case errors.As(err, &syntax):
		offset = syntax.Offset
		err = fmt.Errorf("%w%s", err, syntaxHint(c.source[:max(0, offset-1)], c.source[max(0, offset-1):]))
	case errors.As(err, &mismatch):
		offset = mismatch.Offset
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "a chain"), mismatch.Value)
	}
	before := c.source[:max(0, offset-1)]
	line := 1 + bytes.Count(before, []byte{'\n'})
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("%s: line %d, column %d: %w", c.Path, line, column, err)
}

func (c *Chain) id() string {
	return cmp.Or(c.definition.RuleChain.ID, c.Path)
}

func (c *Chain) nodeIDs() []string {
	ids := make([]string, len(c.definition.Metadata.Nodes))
	for i, node := range c.definition.Metadata.Nodes {
		ids[i] = node.Id
	}
	return ids
}

// HasNodes reports whether the chain can take a message.
func (c *Chain) HasNodes() bool {
	return len(c.definition.Metadata.Nodes) > 0
}
