package translate

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/weirsql/weir/engine/declaration"
)

const spoolType = "endpoint/streamSpool"

// The values of actionAfterRead.
const (
	keepFile = iota
	deleteFile
	moveFile
)

func file(s *stream) reader {
	path, isFolder := s.filePath()
	r := reader{endpoint: spoolType, settings: settings{"path": path}, paces: true}
	s.splitFile(&r)
	set(r.settings, "skipFirstLines", max(s.props.Int("ignoreStartLines", 0), 0))
	set(r.settings, "skipLastLines", max(s.props.Int("ignoreEndLines", 0), 0))
	if pause := s.props.Duration("sendInterval", 0); pause > 0 {
		r.settings["pause"] = pause.String()
	}
	// A table's rows stay in the query's state, so it needs only what has changed.
	if isFolder || s.statement.Kind == declaration.Table {
		r.settings["mode"] = "watch"
	} else if s.interval > 0 {
		r.settings["mode"] = "repeat"
	}
	if s.interval > 0 {
		r.settings["interval"] = s.interval.String()
	}
	switch action := s.props.Int("actionAfterRead", keepFile); {
	case action < keepFile || action > moveFile:
		s.props.Failf("actionAfterRead", "must be 0, 1 or 2")
	case s.isTest:
	case action == deleteFile:
		r.settings["afterRead"] = "delete"
	case action == moveFile:
		r.settings["afterRead"], r.settings["moveTo"] = "move", s.resolve("moveTo", s.props.Required("moveTo"))
	}
	s.props.Accept("moveTo", "isTable", "parallel", "hasHeader", "columns")
	return r
}

// filePath takes a path that does not exist yet for a folder's if it has no extension.
func (s *stream) filePath() (path string, isFolder bool) {
	path = s.resolve("path", filepath.Join(s.props.Required("path"), s.dataSource))
	info, err := os.Stat(path)
	switch {
	case err == nil:
		return path, info.IsDir()
	case path != "" && s.place.IsManaged:
		s.props.Failf("DATASOURCE", "names nothing: file %s not exist", path)
	}
	return path, filepath.Ext(path) == ""
}

func (s *stream) fileType() string { return cmp.Or(s.props.String("fileType", ""), "json") }

// splitFile sets what a message is. eKuiper takes a file of any type that it does not know as one payload.
func (s *stream) splitFile(r *reader) {
	isCompressed := s.props.String("decompression", "") != ""
	switch fileType := s.fileType(); {
	case fileType == "parquet":
		s.props.Failf("fileType", "cannot be carried over: Weir reads no Parquet, so convert the files to JSON or CSV")
	case isCompressed && (fileType == "csv" || fileType == "lines"):
		s.props.Failf("decompression", "is not supported for %s file type", fileType)
	case fileType == "csv":
		r.settings["split"], r.givesRows, r.givesText = "csv", true, true
		set(r.settings, "delimiter", s.csvDelimiter())
		set(r.settings, "hasHeader", s.props.Bool("hasHeader", false))
		if columns := s.props.Strings("columns"); len(columns) > 0 && r.settings["hasHeader"] == nil {
			r.settings["fields"] = columns
		}
	case fileType == "lines":
		r.settings["split"] = "lines"
	case s.format == "json" && !isCompressed:
		r.settings["split"] = "json"
	default:
		r.settings["split"] = "none"
	}
}

// csvDelimiter is the first character of DELIMITER, as in eKuiper.
func (s *stream) csvDelimiter() string {
	for _, first := range s.statement.Options["DELIMITER"] {
		return string(first)
	}
	return ","
}

// isLoadedWhole reports whether a table is one that the SQL node can load itself, and so has before its first row.
func (s *stream) isLoadedWhole() bool {
	info, err := os.Stat(s.peekPath())
	p, fileType := s.props, s.fileType()
	isCSV := fileType == "csv" && (p.Bool("hasHeader", false) || len(p.Strings("columns")) > 0)
	isJSON := (fileType == "json" || fileType == "lines") && s.format == "json"
	skips := p.Int("ignoreEndLines", 0) > 0 || p.Int("ignoreStartLines", 0) > 0 && (!isCSV || !p.Bool("hasHeader", false))
	retained := s.statement.Options["RETAIN_SIZE"]
	return (isCSV || isJSON) && !skips && (err != nil || !info.IsDir()) && (retained == "" || retained == "0") &&
		p.Int("actionAfterRead", keepFile) == keepFile && p.String("decompression", "") == "" && p.String("payloadFormat", "") == ""
}

// peekPath is filePath without its errors.
func (s *stream) peekPath() string {
	path, _ := s.place.Data.Resolve(filepath.Join(s.props.String("path", ""), s.dataSource))
	return path
}

func fileTable(s *stream) settings {
	const mostBytes = 64 << 20
	path, _ := s.filePath()
	table := settings{"source": "file", "path": path, "format": "json", "maxBytes": mostBytes}
	if s.fileType() == "csv" {
		table["format"], table["cellsAsText"], table["delimiter"] = "csv", true, s.csvDelimiter()
		if s.props.Bool("hasHeader", false) {
			table["headerLine"] = max(s.props.Int("ignoreStartLines", 0), 0) + 1
		} else {
			table["fields"] = s.props.Strings("columns")
		}
	}
	if s.interval > 0 {
		table["refresh"] = s.interval.String()
	}
	s.props.Accept("sendInterval", "moveTo", "isTable", "parallel", "columns")
	return table
}
