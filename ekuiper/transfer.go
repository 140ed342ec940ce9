package ekuiper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/registry"
	"github.com/weirsql/weir/internal/secret"
)

const (
	// importNote is the stored report of the latest import.
	importNote = "import"
	// largestExportedUpload keeps files of data out of an export, which must fit in an import.
	largestExportedUpload = 1 << 20
)

func (s *Server) transferRoutes() routeTable {
	return routeTable{
		"POST /ruleset/export":    s.exportAll(export.Ruleset),
		"GET /data/export":        s.exportAll(export.Data),
		"GET /v2/data/export":     s.exportAll(export.YAML),
		"POST /data/export":       s.exportRules,
		"POST /ruleset/import":    s.importRuleset,
		"POST /data/import":       s.importData,
		"POST /v2/data/import":    s.importYAML,
		"GET /data/import/status": s.getImportStatus,
	}
}

// export writes what choose makes of the catalog.
func (s *Server) export(form export.Form, choose func(*catalog.Catalog) *catalog.Catalog) (answer.Answer, error) {
	c, err := s.registry.Snapshot()
	if err == nil && form != export.Ruleset {
		c.Uploads, err = s.files.ReadUploads(largestExportedUpload)
	}
	if err != nil {
		return refuse(answer.Prefix("export error", err))
	}
	document, err := export.Write(choose(c), form)
	return answer.Attachment(document), answer.Prefix("export error", err)
}

func (s *Server) exportAll(form export.Form) handler {
	return func(*http.Request) (answer.Answer, error) {
		return s.export(form, func(c *catalog.Catalog) *catalog.Catalog { return c })
	}
}

func (s *Server) exportRules(r *http.Request) (answer.Answer, error) {
	var ids []string
	if err := decode(r, "Invalid body: it must be an array of the ids of rules", &ids); err != nil && !errors.Is(err, io.EOF) {
		return refuse(err)
	}
	return s.export(export.Data, func(c *catalog.Catalog) *catalog.Catalog { return export.Needed(c, ids) })
}

// importRequest has a document, or its URL.
type importRequest struct {
	Content, File string
}

func readImport(r *http.Request, suffix string) (request importRequest, err error) {
	switch err := decode(r, "Invalid body: Error decoding json", &request); {
	case err != nil:
		return request, err
	case request.Content != "" && request.File != "":
		return request, errors.New("Invalid body: Cannot specify both content and file" + suffix)
	case request.Content == "" && request.File == "":
		return request, errors.New("Invalid body: must specify content or file" + suffix)
	}
	return request, nil
}

// report has the cause of each item that was not imported, by section and name.
type report map[string]map[string]string

func newReport(problems []export.Problem) report {
	r := report{}
	for _, section := range []string{
		export.Streams, export.Tables, export.Rules, export.NativePlugins, export.PortablePlugins, export.SourceKeys,
		export.SinkKeys, export.ConnectionKeys, export.Services, export.Schemas, export.Uploads, export.Scripts,
	} {
		r[section] = map[string]string{}
	}
	for _, p := range problems {
		r[p.Section][p.Name] = secret.Hide(p.Cause)
	}
	return r
}

func (s *Server) readDocument(ctx context.Context, request importRequest) (_ *export.Document, err error) {
	text := []byte(request.Content)
	if request.File != "" {
		text, err = s.files.Read(ctx, request.File, importBody)
	}
	if err != nil {
		return nil, answer.Prefix("Fail to read file", err)
	}
	d, err := export.Read(text)
	if err != nil {
		return nil, fmt.Errorf("configuration unmarshal with error %w", err)
	}
	room := int64(importBody)
	for _, remote := range d.Remotes {
		content, err := s.files.Read(ctx, remote.URL, room)
		room -= int64(len(content))
		switch {
		case err != nil:
			d.Problems = append(d.Problems, export.Problem{Section: remote.Section, Name: remote.Name, Cause: err.Error()})
		case remote.Section == export.Uploads:
			d.Catalog.Uploads[remote.Name] = content
		default:
			d.Catalog.Schemas[remote.Name] = catalog.Schema{Content: string(content), Version: remote.Version}
		}
	}
	return d, nil
}

// runImport returns the document, and the items of it that were not taken.
func (s *Server) runImport(ctx context.Context, request importRequest, mode registry.Mode) (*export.Document, []export.Problem, error) {
	s.importing.Lock()
	defer s.importing.Unlock()
	d, err := s.readDocument(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	problems, err := s.registry.Import(ctx, d, mode)
	if err != nil {
		return nil, nil, err
	}
	for _, name := range d.Unknown {
		s.log.Printf(logs.Warn, "import: the section %.100q is none that eKuiper knows, and is passed over", name)
	}
	for _, p := range problems {
		s.log.Printf(logs.Warn, "import: %s %.100q: %s", p.Section, p.Name, p.Cause)
	}
	return d, problems, s.registry.SetNote(importNote, newReport(problems))
}

func (s *Server) importRuleset(r *http.Request) (answer.Answer, error) {
	request, err := readImport(r, ": bad request")
	if err != nil {
		return refuse(err)
	}
	d, problems, err := s.runImport(r.Context(), request, registry.Merge)
	if err != nil {
		return refuse(answer.Prefix("Import ruleset error", err))
	}
	for _, p := range problems {
		switch p.Section {
		case export.Streams:
			delete(d.Catalog.Streams, p.Name)
		case export.Tables:
			delete(d.Catalog.Tables, p.Name)
		case export.Rules:
			delete(d.Catalog.Rules, p.Name)
		}
	}
	return ok("imported %d streams, %d tables and %d rules", len(d.Catalog.Streams), len(d.Catalog.Tables), len(d.Catalog.Rules)), nil
}

// dataImport is a request to /data/import, at once or as a task.
type dataImport struct {
	importRequest
	isPartial, stops bool
}

type importOutcome struct {
	ErrorMsg       string
	ConfigResponse report
}

func (s *Server) readDataImport(r *http.Request) (dataImport, error) {
	request, err := readImport(r, "")
	given := dataImport{importRequest: request, isPartial: r.URL.Query().Get("partial") == "1"}
	given.stops = r.URL.Query().Get("stop") == "1" && !given.isPartial
	if err == nil && given.stops && s.options.Stop == nil {
		err = errNoStop
	}
	return given, err
}

// runDataImport gives the report as its error if any item was not taken.
func (s *Server) runDataImport(ctx context.Context, request dataImport) (importOutcome, error) {
	mode := registry.Replace
	if request.isPartial {
		mode = registry.Merge
	}
	_, problems, err := s.runImport(ctx, request.importRequest, mode)
	outcome := importOutcome{ConfigResponse: newReport(problems)}
	if err == nil && len(problems) > 0 {
		text, _ := json.Marshal(outcome.ConfigResponse) // it holds only text
		err = errors.New(string(text))
	}
	if err == nil && request.stops {
		s.options.Stop()
	}
	return outcome, err
}

func (s *Server) importData(r *http.Request) (answer.Answer, error) {
	request, err := s.readDataImport(r)
	if err != nil {
		return refuse(err)
	}
	outcome, err := s.runDataImport(r.Context(), request)
	if err != nil {
		return refuse(err)
	}
	return answer.JSONAsText(outcome)
}

func (s *Server) importYAML(r *http.Request) (answer.Answer, error) {
	request, err := readImport(r, ": bad request")
	if err != nil {
		return refuse(err)
	}
	_, problems, err := s.runImport(r.Context(), request, registry.Overlay)
	var causes []string
	for _, p := range problems {
		causes = append(causes, fmt.Sprintf("%s %s: %s", p.Section, p.Name, p.Cause))
	}
	if causes != nil {
		err = errors.New(strings.Join(causes, "\n"))
	}
	return ok("success"), answer.Prefix("import failed", err)
}

func (s *Server) getImportStatus(*http.Request) (answer.Answer, error) {
	latest := newReport(nil)
	s.registry.Note(importNote, &latest)
	return answer.JSON(latest)
}
