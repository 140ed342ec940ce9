// Package streamtofile registers x/streamToFile, the RuleGo node that writes rows to files of JSON Lines, CSV and other formats:
//
//	import _ "github.com/weirsql/weir/sinks/streamtofile"
package streamtofile

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/sinks/internal/body"
)

// Type is the node's type in a chain.
const Type = "x/streamToFile"

type config struct {
	Path        string           `json:"path" template:"true" label:"Path" required:"true" desc:"Such as out/${msg.site}/%Y-%m-%d.jsonl"`
	body.Config `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	Framing     string           `json:"framing" label:"Framing" desc:"lines ends each body with a line end, joined puts one between them, and array makes the file a JSON array" component:"{\"type\":\"select\",\"options\":[{\"label\":\"lines\",\"value\":\"lines\"},{\"label\":\"joined\",\"value\":\"joined\"},{\"label\":\"array\",\"value\":\"array\"}]}"`
	RollBytes   int64            `json:"rollBytes" label:"Roll at this size" desc:"In bytes. 0 is no limit"`
	RollEvery   string           `json:"rollEvery" label:"Roll every" desc:"Such as 1h"`
	RollRows    int              `json:"rollRows" label:"Roll at this many rows" desc:"Or bodies, if those hold several. 0 is no limit"`
	RollAfter   string           `json:"rollAfter" label:"Roll after" desc:"The time from a file's first row, such as 10m"`
	Stamp       string           `json:"stamp" label:"Stamp" desc:"Puts the time of a file's first row before its name, or before its extension. Rolling then renames nothing" component:"{\"type\":\"select\",\"options\":[{\"label\":\"prefix\",\"value\":\"prefix\"},{\"label\":\"suffix\",\"value\":\"suffix\"}]}"`
	Gzip        bool             `json:"gzip" label:"Gzip" desc:"Compresses each file once it is finished"`
	KeepFiles   int              `json:"keepFiles" label:"Files to keep" desc:"Deletes the oldest finished files beyond this number. 0 keeps all"`
	KeepFor     string           `json:"keepFor" label:"Keep for" desc:"Deletes finished files of this age, such as 720h"`
	Sync        bool             `json:"sync" label:"Sync" desc:"Waits for the disk at each batch, so that it outlasts a power cut"`
	StateDir    string           `json:"stateDir" label:"State folder" desc:"Where the receipts are kept. By default, the host's place for data"`
}

// bodies returns the keys of the bodies, with the format that the path implies.
func (c *config) bodies() body.Config {
	bodies := c.Config
	bodies.Format = strings.ToLower(c.Format)
	switch {
	case bodies.Format == "" && c.Template != "":
	case bodies.Format == "" && strings.EqualFold(filepath.Ext(c.Path), ".csv"):
		bodies.Format = "csv"
	case bodies.Format == "" || bodies.Format == "jsonl":
		bodies.Format = "json"
	}
	return bodies
}

// Bodies implements [sink.Bodied].
func (c config) Bodies() (each string, takesText bool) { return c.bodies().Bodies() }

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to files", Description: "Appends each row to a file of JSON Lines or CSV, once.",
	Defaults: config{Config: body.Config{Each: sink.EachRow}}, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	w := &writer{log: host.Log, columns: c.Columns, rollBytes: c.RollBytes, files: map[string]*file{}, resolve: hostpath.Resolver(host.Config.Properties)}
	w.archive = archive{writer: w, gzip: c.Gzip, keepFiles: c.KeepFiles}
	w.mostRows = host.BatchSize
	if c.RollBytes < 0 || c.RollRows < 0 || c.KeepFiles < 0 {
		return nil, errors.New("rollBytes, rollRows and keepFiles cannot be negative")
	}
	var rollErr, keepErr error
	w.rollEvery, rollErr = optionalDuration("rollEvery", c.RollEvery)
	w.archive.keepFor, keepErr = optionalDuration("keepFor", c.KeepFor)
	if err := errors.Join(w.chooseFormat(&c, host), w.chooseRotation(&c), rollErr, keepErr); err != nil {
		return nil, err
	}
	w.paths, err = readPaths(c.Path, host)
	if err != nil {
		return nil, err
	}
	switch finishes := w.paths.hasTime || w.rollBytes > 0 || w.rollEvery > 0 || c.RollRows > 0 || c.RollAfter != ""; {
	case !w.archive.isWanted():
	case !finishes:
		return nil, errors.New("gzip, keepFiles and keepFor apply to finished files, so they need rollBytes, rollEvery or a time in path")
	case c.Stamp != "" || w.paths.template.IsGo():
		return nil, errors.New("gzip, keepFiles and keepFor cannot go with stamp, or with a Go template in path, whose files they could not tell from others")
	}
	storage, err := host.Storage(c.StateDir)
	w.ledger = ledger{disk: storage.Disk, path: storage.Path + ".sink", syncs: c.Sync}
	if storage.Path == "" {
		w.ledger.disk = statedir.Memory()
	}
	return w, err
}

func (w *writer) chooseFormat(c *config, host sink.Host) (err error) {
	format := c.bodies().Format
	isPlain := cmp.Or(c.Framing, "lines") == "lines" && c.Compression == "" && !c.Gather
	w.isCSV = format == "csv"
	switch {
	case strings.EqualFold(filepath.Ext(c.Path), ".gz") && c.Compression == "":
		return errors.New("path ends in .gz; leave that out and set gzip, which compresses each file once it is finished")
	case c.Gzip && c.Compression != "":
		return errors.New("gzip and compression cannot go together")
	case w.isCSV && !isPlain:
		return errors.New("framing, gather and compression cannot go with the format csv; use delimited")
	case format == "json" && len(c.Columns) > 0:
		return errors.New("columns is for the format csv; for JSON Lines, choose them in SELECT")
	case w.isCSV, format == "json" && isPlain && c.Each == sink.EachRow && !host.HasDataTemplate:
		return nil
	}
	w.frame, err = newFrame(c, host)
	return err
}

func (w *writer) chooseRotation(c *config) error {
	if c.Stamp != "" && c.Stamp != "prefix" && c.Stamp != "suffix" {
		return fmt.Errorf("stamp is %q, and must be prefix or suffix", c.Stamp)
	}
	after, err := optionalDuration("rollAfter", c.RollAfter)
	if w.frame != nil || c.RollRows > 0 || after > 0 || c.Stamp != "" {
		w.rotation = &rotation{rows: c.RollRows, after: after, stamp: c.Stamp, current: map[string]currentFile{}, pending: map[string]currentFile{}}
	}
	return err
}

func optionalDuration(key, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	return keys.Duration(key, text, "1h")
}
