package action

import (
	"cmp"
	"path/filepath"
	"strings"
)

func fileSink(a *action) Node {
	s := settings{"path": a.filePath(), "framing": "joined"}
	a.roll(s)
	a.Refuse("rollingHook", "it needs one of eKuiper's plugins, so have another program watch the folder")
	a.Accept("rollingHookProps")
	node := a.withBodies("x/streamToFile", s)
	if compression := s["compression"]; compression == "zlib" || compression == "flate" {
		a.Failf("compression", "must be one of gzip, zstd")
	}
	switch a.Choice("fileType", "lines", "lines", "json", "csv") {
	case "json":
		s["framing"] = "array"
	case "csv":
		if a.format() != "delimited" {
			a.Failf("format", "must be delimited when fileType is csv")
		}
		s["header"] = a.Bool("hasHeader", false)
	}
	return node
}

// filePath puts the folder before the template's first action into the data folder. The sink keeps the rest inside that.
func (a *action) filePath() string {
	path := a.String("path", "cache")
	if path == "" {
		a.Failf("path", "must be set")
	}
	fixed, _, hasAction := strings.Cut(path, "{{")
	if hasAction {
		fixed, _ = filepath.Split(fixed)
	}
	resolved, err := a.Data.Resolve(cmp.Or(fixed, "."))
	if err != nil {
		a.Failf("path", "%w", err)
	}
	if !hasAction {
		return literal(resolved)
	}
	return literal(resolved) + "/" + path[len(fixed):]
}

func (a *action) roll(s settings) {
	count, size, interval := a.Int("rollingCount", 1_000_000), a.Int("rollingSize", 0), a.Duration("rollingInterval", 0)
	switch {
	case count < 0 || size < 0 || interval < 0:
		a.Failf("rollingCount,", "rollingSize and rollingInterval cannot be negative")
	case count == 0 && size == 0 && interval == 0:
		a.Failf("rollingCount,", "rollingSize or rollingInterval must be set")
	}
	set(s, "rollRows", count)
	set(s, "rollBytes", size)
	if interval > 0 {
		s["rollAfter"] = interval.String()
	}
	a.Accept("checkInterval") // a file is whole after each batch, so nothing has to close it
	if pattern := a.Choice("rollingNamePattern", "none", "none", "prefix", "suffix"); pattern != "none" {
		s["stamp"] = pattern
	} else if a.Has("rollingCount") || size > 0 || interval > 0 {
		a.Notef("rollingNamePattern", "is none, so a full file is renamed and kept, where eKuiper would overwrite it")
	}
}
