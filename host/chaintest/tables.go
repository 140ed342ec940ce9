package chaintest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/internal/keys"
)

// localSources are those of the tables that need no rows from a transcript.
var localSources = []any{nil, "", "inline", "file", "stream"}

// tableFiller puts a transcript's rows in the place of the chains' tables.
type tableFiller struct {
	transcript *Transcript
	// declared has the names of the tables seen so far.
	declared []string
}

func (f *tableFiller) fill(node *types.RuleNode) error {
	var config struct{ Tables []map[string]any }
	if rulemaps.Map2Struct(node.Configuration, &config) != nil { // its error could quote a password
		return errors.New("tables must be a list of objects")
	}
	var (
		entries []any
		errs    []error
	)
	for _, entry := range config.Tables {
		name, _ := setting(entry, "name").(string)
		f.declared = append(f.declared, name)
		given, source := f.transcript.tables[name], setting(entry, "source")
		switch {
		case given != nil && source == "stream":
			errs = append(errs, fmt.Errorf("table %q is filled by messages, so send its rows with in lines", name))
		case given != nil:
			entry = map[string]any{"name": name, "rows": decode(encode(given.rows))}
		case !isLocal(entry):
			errs = append(errs, fmt.Errorf(`table %[1]q would be read from a server (%[2]v); give its rows in %[3]s, as in: table %[1]s {"id": 1}`, name, source, f.transcript.Path))
			entry = map[string]any{"name": name} // its variables are not worth reporting too
		}
		entries = append(entries, entry)
	}
	deleteKeys(node.Configuration, "tables")
	if len(entries) > 0 {
		node.Configuration["tables"] = entries
	}
	return errors.Join(errs...)
}

func isLocal(entry map[string]any) bool {
	for key, value := range entry {
		if strings.EqualFold(key, "source") && !slices.Contains(localSources, value) {
			return false
		}
	}
	return true
}

func (f *tableFiller) checkAllUsed() error {
	for _, name := range slices.Sorted(maps.Keys(f.transcript.tables)) {
		if slices.Contains(f.declared, name) {
			continue
		}
		err := fmt.Errorf("no node has a table %q", name)
		if len(f.declared) > 0 {
			err = fmt.Errorf("%w; %s", err, keys.Advice(name, "tables", f.declared))
		}
		return f.transcript.errorAt(f.transcript.tables[name].number, err)
	}
	return nil
}
