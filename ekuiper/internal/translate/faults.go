package translate

import (
	"fmt"
	"regexp"
	"slices"
)

// partOfChain matches how RuleGo starts the error of a node, and how an endpoint starts its own, and captures the id.
// A host may have put the chain's file before either.
var partOfChain = regexp.MustCompile(`(?m)(?:^\S.*?\.json: )?(?:nodeType:\S+ for id:(\S+) init error: ?|\bendpoint/\w+ [^\s/]+/(\S+): )`)

// Reword names each node and endpoint in a host's error by the stream or the action that it stands for.
func (t *Translation) Reword(text string) string {
	return partOfChain.ReplaceAllStringFunc(text, func(start string) string {
		ids := partOfChain.FindStringSubmatch(start)
		return t.ownerOf(ids[1] + ids[2])
	})
}

// ownerOf returns the start of an error about a part of the chains. That of the query needs none.
func (t *Translation) ownerOf(id string) string {
	for _, a := range t.Actions {
		if a.Node == id {
			return a.String() + ": "
		}
	}
	for _, s := range t.Sources {
		if name := escaped(s.Name); slices.Contains([]string{s.Endpoint, decoderPrefixes[0] + name, decoderPrefixes[1] + name}, id) {
			return s.String() + ": "
		}
	}
	return ""
}

// String names the action in errors and notes.
func (a Action) String() string { return fmt.Sprintf("action %d (%.40s)", a.Index+1, a.Type) }

// String names the stream or the table in errors and notes.
func (s Source) String() string {
	if s.IsTable {
		return "table " + s.Name
	}
	return "stream " + s.Name
}
