// Package streamfile registers endpoint/streamFile, which reads the rows of a file or a
// folder: once, at a chosen speed, or for as long as they grow and are rotated.
//
//	import _ "github.com/weirsql/weir/sources/streamfile"
package streamfile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/sources/internal/source"
)

// Type is the endpoint's in a chain's DSL.
const Type = "endpoint/streamFile"

func init() {
	source.Register(source.Kind[config]{
		Type: Type, Label: "Stream from files",
		Desc:     "Reads the rows of a file or a folder: once, at a chosen speed, or for as long as they grow and are rotated.",
		Defaults: func() config { return config{} },
		Prepare:  prepare,
	})
}

// config is the endpoint's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Path         string `json:"path" required:"true" label:"Path" desc:"A file, a folder, or a folder and a pattern, such as logs/*.csv"`
	Follow       bool   `json:"follow" label:"Follow" desc:"Goes on reading as files grow, appear and are rotated"`
	PollInterval string `json:"pollInterval" label:"Poll interval" desc:"With follow: how often the files are looked at. By default 250ms"`
	CloseAfter   string `json:"closeAfter" label:"Close after" desc:"With follow: once a file has not changed for this long, its last row counts even with no line end. By default that row waits"`
	StateDir     string `json:"stateDir" label:"State folder" desc:"Keeps the position across restarts. With follow, it is by default the host's place for data"`

	Format     string   `json:"format" label:"Format" desc:"lines sends each line as text" component:"{\"type\":\"select\",\"options\":[{\"label\":\"detect\",\"value\":\"\"},{\"label\":\"json\",\"value\":\"json\"},{\"label\":\"csv\",\"value\":\"csv\"},{\"label\":\"lines\",\"value\":\"lines\"}]}"`
	Delimiter  string   `json:"delimiter" label:"Delimiter" desc:"csv: the character between cells, or the word tab. By default it is detected"`
	HeaderLine int      `json:"headerLine" label:"Header line" desc:"csv: the line that names the columns, from 1. By default it is detected"`
	Fields     []string `json:"fields" label:"Fields" desc:"csv: the names of the columns, where there is no header"`
	Decimal    string   `json:"decimal" label:"Decimal mark" desc:"csv: the decimal mark of numbers" component:"{\"type\":\"select\",\"options\":[{\"label\":\"detect\",\"value\":\"\"},{\"label\":\"point\",\"value\":\"point\"},{\"label\":\"comma\",\"value\":\"comma\"}]}"`

	Rate       float64 `json:"rate" label:"Rate" desc:"Rows a second. 0 is as fast as the chain takes them"`
	Speed      float64 `json:"speed" label:"Speed" desc:"Replays by the rows' own times: 1 as they happened, 60 a minute each second"`
	Timestamp  string  `json:"timestamp" label:"Timestamp" desc:"With speed: the field that holds a row's time, as TIMESTAMP in SQL"`
	TimeUnit   string  `json:"timeUnit" label:"Time unit" desc:"With speed: as TIMEUNIT in SQL"`
	TimeFormat string  `json:"timeFormat" label:"Time format" desc:"With speed: as TIMEFORMAT in SQL"`
}

// settings are a configuration that has been checked.
type settings struct {
	host     *source.Host
	path     string // absolute
	stateDir string
	layout   rowfile.Options
	pace     pace

	follow           bool
	poll, closeAfter time.Duration
}

func prepare(c config, host *source.Host) (source.Source, error) {
	if c.Path == "" {
		return nil, errors.New("path is required: a file, a folder, or a pattern such as logs/*.csv")
	}
	path, err := hostpath.New(c.Path, host.Properties)
	if err != nil {
		return nil, fmt.Errorf("path: %w", err)
	}
	s := &settings{host: host, path: path.String(), stateDir: c.StateDir, follow: c.Follow}
	if err := checkPattern(c.Path); err != nil {
		return nil, err
	}
	if c.StateDir != "" {
		if _, err := hostpath.New(c.StateDir, host.Properties); err != nil {
			return nil, fmt.Errorf("stateDir: %w", err)
		}
	}
	if !c.Follow && c.PollInterval+c.CloseAfter != "" {
		return nil, errors.New("pollInterval and closeAfter need follow")
	}
	s.poll, err = source.Duration("pollInterval", c.PollInterval, "250ms")
	if err != nil {
		return nil, err
	}
	if c.CloseAfter != "" {
		s.closeAfter, err = source.Duration("closeAfter", c.CloseAfter, "5s")
		if err != nil {
			return nil, err
		}
	}
	s.layout, err = c.layout()
	if err != nil {
		return nil, err
	}
	s.pace, err = c.pace()
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (c config) layout() (o rowfile.Options, err error) {
	o = rowfile.Options{Format: rowfile.Format(c.Format), HeaderLine: c.HeaderLine, Columns: c.Fields, Headerless: len(c.Fields) > 0, HasKeys: true}
	if c.Delimiter != "" {
		o.Delimiter, err = rowfile.ParseDelimiter(c.Delimiter)
		if err != nil {
			return o, fmt.Errorf("delimiter is %q: %w", c.Delimiter, err)
		}
	}
	if c.Decimal != "" {
		o.DecimalMark, err = rowfile.ParseDecimal(c.Decimal)
		if err != nil {
			return o, fmt.Errorf("decimal is %q: %w", c.Decimal, err)
		}
	}
	describesCSV := o.Headerless || c.HeaderLine != 0 || c.Delimiter+c.Decimal != ""
	if describesCSV && o.Format == "" {
		o.Format = rowfile.CSV
	}
	switch names := slices.Sorted(slices.Values(c.Fields)); {
	case !slices.Contains([]rowfile.Format{"", rowfile.JSON, rowfile.CSV, rowfile.Lines}, o.Format):
		err = fmt.Errorf("format is %q, and must be json, csv or lines; json covers JSON Lines, and csv covers TSV", c.Format)
	case describesCSV && o.Format != rowfile.CSV:
		err = fmt.Errorf("delimiter, headerLine, fields and decimal are for csv, and format is %s", c.Format)
	case c.HeaderLine < 0:
		err = errors.New("headerLine cannot be negative")
	case o.Headerless && c.HeaderLine != 0:
		err = errors.New("fields is for a file with no header, so it cannot go with headerLine")
	case slices.Contains(names, "") || len(slices.Compact(names)) < len(c.Fields):
		err = errors.New("fields must give each column a name of its own")
	}
	return o, err
}
