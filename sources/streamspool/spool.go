// Package streamspool registers endpoint/streamSpool, which reads whole files, such as those that
// are dropped into a folder, and can delete or move each once the chain has taken it.
//
//	import _ "github.com/weirsql/weir/sources/streamspool"
package streamspool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamSpool"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from whole files",
		Desc:     "Reads a file, or each file that is dropped into a folder, and can then delete or move it.",
		Defaults: func() config { return config{Mode: once, Split: splitJSON} },
		Prepare:  prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Path      string `json:"path" required:"true" label:"Path" desc:"A file or a folder"`
	Mode      string `json:"mode" label:"Mode" desc:"once: reads what is there. watch: goes on with each new or changed file. repeat: reads it all again at each interval" component:"{\"type\":\"select\",\"options\":[{\"label\":\"once\",\"value\":\"once\"},{\"label\":\"watch\",\"value\":\"watch\"},{\"label\":\"repeat\",\"value\":\"repeat\"}]}"`
	Interval  string `json:"interval" label:"Interval" desc:"watch, repeat: the time from one look to the next. By default 250ms"`
	Pause     string `json:"pause" label:"Pause" desc:"The time from one message to the next. By default there is none"`
	AfterRead string `json:"afterRead" label:"After reading" desc:"What becomes of a file that the chain has taken. By default it stays" component:"{\"type\":\"select\",\"options\":[{\"label\":\"delete\",\"value\":\"delete\"},{\"label\":\"move\",\"value\":\"move\"}]}"`
	MoveTo    string `json:"moveTo" label:"Move to" desc:"move: a folder on the same file system, which is made if need be"`

	Split          string   `json:"split" label:"Split" desc:"What a message is: a row of JSON or CSV, a line, or with none the whole file" component:"{\"type\":\"select\",\"options\":[{\"label\":\"json\",\"value\":\"json\"},{\"label\":\"csv\",\"value\":\"csv\"},{\"label\":\"lines\",\"value\":\"lines\"},{\"label\":\"none\",\"value\":\"none\"}]}"`
	Delimiter      string   `json:"delimiter" label:"Delimiter" desc:"csv: the character between cells, or the word tab. By default a comma"`
	HasHeader      bool     `json:"hasHeader" label:"Has a header" desc:"csv: whether the first line names the columns"`
	Fields         []string `json:"fields" label:"Fields" desc:"csv: the names of the columns, where there is no header"`
	SkipFirstLines int      `json:"skipFirstLines" label:"Lines to skip at the start"`
	SkipLastLines  int      `json:"skipLastLines" label:"Lines to skip at the end"`
}

// The values of mode, split and afterRead.
const (
	once, watch, repeat                      = "once", "watch", "repeat"
	splitJSON, splitCSV, splitLines, unsplit = "json", "csv", "lines", "none"
	deleteFile, moveFile                     = "delete", "move"
)

// spool is a checked configuration.
type spool struct {
	config
	host            *source.Host
	path, moveTo    *hostpath.Path
	layout          rowfile.Options
	interval, pause time.Duration
}

func prepare(c config, host *source.Host) (_ source.Source, err error) {
	c.Mode, c.Split = cmp.Or(c.Mode, once), cmp.Or(c.Split, splitJSON)
	if err := c.check(); err != nil {
		return nil, err
	}
	s := &spool{config: c, host: host}
	s.path, err = hostpath.New(c.Path, host.Properties)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	if c.AfterRead == moveFile {
		s.moveTo, err = hostpath.New(c.MoveTo, host.Properties)
		if err != nil {
			return nil, fmt.Errorf("moveTo: %w", err)
		}
		if s.moveTo.String() == s.path.String() {
			return nil, errors.New("moveTo must be another folder than path")
		}
	}
	s.interval, err = source.Duration("interval", c.Interval, "250ms")
	if err == nil && c.Pause != "" {
		s.pause, err = source.Duration("pause", c.Pause, "1s")
	}
	if err != nil {
		return nil, err
	}
	s.layout, err = c.layout()
	return s, err
}

func (c config) check() error {
	switch {
	case c.Path == "":
		return errors.New("path is required: a file or a folder")
	case !slices.Contains([]string{once, watch, repeat}, c.Mode):
		return fmt.Errorf("mode is %.20q, and must be once, watch or repeat", c.Mode)
	case !slices.Contains([]string{splitJSON, splitCSV, splitLines, unsplit}, c.Split):
		return fmt.Errorf("split is %.20q, and must be json, csv, lines or none", c.Split)
	case !slices.Contains([]string{"", deleteFile, moveFile}, c.AfterRead):
		return fmt.Errorf("afterRead is %.20q, and must be delete or move", c.AfterRead)
	case (c.AfterRead == moveFile) != (c.MoveTo != ""):
		return errors.New(`moveTo and "afterRead": "move" go together`)
	case c.Mode == once && c.Interval != "":
		return errors.New("interval needs the mode watch or repeat")
	case c.SkipFirstLines < 0 || c.SkipLastLines < 0:
		return errors.New("skipFirstLines and skipLastLines cannot be negative")
	case c.Split != splitCSV && (c.Delimiter != "" || c.HasHeader || len(c.Fields) > 0):
		return errors.New("delimiter, hasHeader and fields need the split csv")
	case c.HasHeader && len(c.Fields) > 0:
		return errors.New("fields is for a file with no header")
	}
	return nil
}

func (c config) layout() (rowfile.Options, error) {
	layout := rowfile.Options{Format: rowfile.Format(c.Split), HasKeys: true}
	if c.Split != splitCSV {
		return layout, nil
	}
	layout.CellsAsText, layout.Headerless, layout.Columns, layout.ColumnPrefix = true, !c.HasHeader, c.Fields, "cols"
	if c.HasHeader {
		layout.HeaderLine = 1
	}
	var err error
	layout.Delimiter, err = rowfile.ParseDelimiter(cmp.Or(c.Delimiter, ","))
	if err != nil {
		return layout, fmt.Errorf("delimiter is %q: %w", c.Delimiter, err)
	}
	return layout, nil
}
