// Package streamtofile registers x/streamToFile, the RuleGo node that writes rows to files of JSON Lines or CSV:
//
//	import _ "github.com/weirsql/weir/sinks/streamtofile"
package streamtofile

import (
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
)

// Type is the node's type in a chain.
const Type = "x/streamToFile"

type config struct {
	Path      string   `json:"path" label:"Path" required:"true" desc:"Such as out/${msg.site}/%Y-%m-%d.jsonl"`
	Format    string   `json:"format" label:"Format" desc:"By default csv for a path that ends in .csv, and otherwise jsonl" component:"{\"type\":\"select\",\"options\":[{\"label\":\"jsonl\",\"value\":\"jsonl\"},{\"label\":\"csv\",\"value\":\"csv\"}]}"`
	Columns   []string `json:"columns" label:"Columns" desc:"For csv: those to write. By default, all"`
	RollBytes int64    `json:"rollBytes" label:"Roll at this size" desc:"In bytes. 0 is no limit"`
	RollEvery string   `json:"rollEvery" label:"Roll every" desc:"Such as 1h"`
	Gzip      bool     `json:"gzip" label:"Gzip" desc:"Compresses each file once it is finished"`
	KeepFiles int      `json:"keepFiles" label:"Files to keep" desc:"Deletes the oldest finished files beyond this number. 0 keeps all"`
	KeepFor   string   `json:"keepFor" label:"Keep for" desc:"Deletes finished files of this age, such as 720h"`
	Sync      bool     `json:"sync" label:"Sync" desc:"Waits for the disk at each batch, so that it outlasts a power cut"`
	StateDir  string   `json:"stateDir" label:"State folder" desc:"Where the receipts are kept. By default, the host's place for data"`
}

var kind = sink.Kind[config]{Type: Type, Label: "Stream to files", Description: "Appends each row to a file of JSON Lines or CSV, once.", Prepare: prepare}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	w := &writer{log: host.Log, columns: c.Columns, rollBytes: c.RollBytes, files: map[string]*file{}, resolve: hostpath.Resolver(host.Config.Properties)}
	w.archive = archive{writer: w, gzip: c.Gzip, keepFiles: c.KeepFiles}
	w.isCSV, err = isCSV(c)
	if err != nil {
		return nil, err
	}
	if c.RollBytes < 0 || c.KeepFiles < 0 {
		return nil, errors.New("rollBytes and keepFiles cannot be negative")
	}
	var rollErr, keepErr error
	w.rollEvery, rollErr = optionalDuration("rollEvery", c.RollEvery)
	w.archive.keepFor, keepErr = optionalDuration("keepFor", c.KeepFor)
	if err := errors.Join(rollErr, keepErr); err != nil {
		return nil, err
	}
	w.paths, err = parsePaths(c.Path, host.Config.Properties)
	if err != nil {
		return nil, err
	}
	if finishes := w.paths.hasTime || w.rollBytes > 0 || w.rollEvery > 0; !finishes && w.archive.isWanted() {
		return nil, errors.New("gzip, keepFiles and keepFor apply to finished files, so they need rollBytes, rollEvery or a time in path")
	}
	storage, err := host.Storage(c.StateDir)
	w.ledger = ledger{disk: storage.Disk, path: storage.Path + ".sink", syncs: c.Sync}
	if storage.Path == "" {
		w.ledger.disk = statedir.Memory()
	}
	return w, err
}

func isCSV(c config) (bool, error) {
	extension := strings.ToLower(filepath.Ext(c.Path))
	if extension == ".gz" {
		return false, errors.New("path ends in .gz; leave that out and set gzip, which compresses each file once it is finished")
	}
	format := strings.ToLower(c.Format)
	switch {
	case format == "csv", format == "" && extension == ".csv":
		return true, nil
	case format != "" && format != "jsonl" && format != "json":
		return false, fmt.Errorf("format is %q, and must be jsonl or csv", c.Format)
	case len(c.Columns) > 0:
		return false, errors.New("columns is for the format csv; for JSON Lines, choose them in SELECT")
	}
	return false, nil
}

func optionalDuration(key, text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	return keys.Duration(key, text, "1h")
}
