// Package migrate turns an export of eKuiper's into files of rule chains, which run in any host that has Weir's nodes.
//
// It checks each chain with the nodes that the program has linked, so import [github.com/weirsql/weir/all] too.
package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// Options say where the chains will run.
type Options struct {
	// Data stands for eKuiper's data folder: it gets the schemas and the uploads, and no chain reaches a file outside it.
	// By default it is ekuiper/data in the chains' folder.
	Data string
	// PushAddress is where httppush and websocket listen, by default 127.0.0.1:10081.
	PushAddress string
	// TimeZone is that of the rules, by default the machine's.
	TimeZone string
	// Environment has NAME=value entries, of which those such as MQTT_SOURCE__DEFAULT__SERVER override eKuiper's defaults.
	Environment []string
}

// Plan is what an export comes to. None of its texts shows a secret.
type Plan struct {
	// Files are the schemas and the uploads, and then the chains.
	Files []File
	// Rules counts those that have a chain.
	Rules int
	// Losses has a line for each thing that could not be carried over, and Notes for each that works otherwise or needs a look.
	Losses, Notes []string
}

// File is one to write.
type File struct {
	Path    string
	Content []byte
	// ChainID is empty for a schema or an upload.
	ChainID string
}

// planner makes a plan.
type planner struct {
	Plan
	folder  string
	catalog *catalog.Catalog
	place   translate.Place
	stage   *stage
	censor  *censor
	// shared has the chains of shared streams by id.
	shared map[string]*sharedChain
	// read has the names of the streams and tables that any rule names, and carried those of the rules that have a chain.
	read, carried map[string]bool
}

// sharedChain is one that runs if any of its rules does.
type sharedChain struct {
	translate.Chain
	isNeeded bool
}

// Prepare reads an export of any form, and plans the files of a folder. It writes nothing there.
// It fails only if the text as a whole is no export.
func Prepare(text []byte, folder string, options Options) (*Plan, error) {
	censor := newCensor(text)
	document, err := export.Read(text)
	if err != nil {
		return nil, censor.hideIn(err)
	}
	data, err := filepath.Abs(cmp.Or(options.Data, filepath.Join(folder, "ekuiper", "data")))
	if err != nil {
		return nil, err
	}
	p := &planner{folder: folder, catalog: document.Catalog, censor: censor, shared: map[string]*sharedChain{}, read: map[string]bool{}, carried: map[string]bool{}}
	p.catalog.TimeZone = options.TimeZone
	p.place = translate.Place{Data: props.Folder(data), PushAddress: cmp.Or(options.PushAddress, "127.0.0.1:10081"), Environment: options.Environment}
	p.addData(document)
	p.stage, err = newStage(data, p.Files)
	if err != nil {
		return nil, err
	}
	defer p.stage.remove()
	for _, id := range slices.Sorted(maps.Keys(p.catalog.Rules)) {
		p.addRule(id)
	}
	if err := errors.Join(p.addShared(), p.addTables()); err != nil {
		return nil, err
	}
	if err := p.awaitReaders(); err != nil {
		return nil, err
	}
	p.noteUnread()
	censor.hideAll(p.Losses)
	censor.hideAll(p.Notes)
	return &p.Plan, nil
}

func (p *planner) losef(format string, args ...any) {
	p.Losses = append(p.Losses, fmt.Sprintf(format, args...))
}

func (p *planner) notef(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// nouns has what an item of each section is called.
var nouns = map[string]string{
	export.Streams: "stream", export.Tables: "table", export.Rules: "rule", export.Scripts: "function",
	export.NativePlugins: "plugin", export.PortablePlugins: "portable plugin", export.Services: "service",
	export.SourceKeys: "source configuration", export.SinkKeys: "sink configuration", export.ConnectionKeys: "connection",
	export.Schemas: "schema", export.Uploads: "upload",
}

// addData adds the schemas and the uploads, and tells of what the catalog lacks.
func (p *planner) addData(document *export.Document) {
	for _, problem := range document.Problems {
		p.losef("%s %.100s: %s", nouns[problem.Section], problem.Name, problem.Cause)
	}
	for _, section := range document.Unknown {
		p.notef("the section %.60q is none of eKuiper's, and has no effect", section)
	}
	for _, name := range slices.Sorted(maps.Keys(p.catalog.Schemas)) {
		p.addFile(export.Schemas, name, []byte(p.catalog.Schemas[name].Content))
	}
	for _, name := range slices.Sorted(maps.Keys(p.catalog.Uploads)) {
		p.addFile(export.Uploads, name, p.catalog.Uploads[name])
	}
	for _, remote := range document.Remotes {
		target := filepath.Join(string(p.place.Data), placeOf(remote.Section, remote.Name))
		p.losef("%s %.100s: the export has only its URL, so copy the file to %s", nouns[remote.Section], remote.Name, target)
		if remote.Section == export.Schemas {
			p.catalog.Schemas[remote.Name] = catalog.Schema{}
		}
	}
}

// placeOf returns the path of a schema or an upload in the data folder.
func placeOf(section, name string) string {
	if section == export.Schemas {
		return path.Join(props.Schemas, name+".proto")
	}
	return path.Join(props.Uploads, name)
}

func (p *planner) addFile(section, name string, content []byte) {
	target, err := p.place.Data.Resolve(placeOf(section, name))
	if err != nil {
		p.losef("%s %.100s: its path %v", nouns[section], name, err)
		return
	}
	p.Files = append(p.Files, File{Path: target, Content: content})
}
