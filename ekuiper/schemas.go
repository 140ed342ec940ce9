package ekuiper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/files"
)

// The types of schema. Weir has none of the second.
const (
	protobuf = "protobuf"
	custom   = "custom"
)

var errCompiledSchema = errors.New("custom schemas and soFile are native plugins, which Weir does not load: " +
	"give the .proto file alone, or decode the payload in a chain with x/streamDecode or a JavaScript node")

func (s *Server) schemaRoutes() routeTable {
	return routeTable{
		"GET /schemas/{type}":               s.listSchemas,
		"POST /schemas/{type}":              s.createSchema,
		"GET /schemas/{type}/{name}":        withID("name", s.getSchema),
		"PUT /schemas/{type}/{name}":        withID("name", s.updateSchema),
		"DELETE /schemas/{type}/{name}":     withID("name", s.deleteSchema),
		"PUT /schemas/{type}/{name}/upload": s.uploadSchema,
	}
}

type schemaInfo struct {
	Type    string `json:"type"`
	Name    string `json:"name"`
	Content string `json:"content,omitempty"`
	File    string `json:"file,omitempty"`
	SoFile  string `json:"soFile,omitempty"`
	Version string `json:"version,omitempty"`
}

func (i schemaInfo) check() error {
	switch {
	case i.Name == "":
		return errors.New("name is required")
	case i.Content != "" && i.File != "":
		return errors.New("cannot specify both content and file")
	case i.Type == custom || i.SoFile != "":
		return errCompiledSchema
	case i.Type != protobuf:
		return fmt.Errorf("unsupported schema type %.100s", i.Type)
	case i.Content == "" && i.File == "":
		return errors.New("must specify content or file")
	}
	return nil
}

func (s *Server) putSchema(ctx context.Context, info schemaInfo, mayReplace bool) (isNew bool, err error) {
	if info.File != "" {
		content, err := s.files.Read(ctx, info.File, usualBody)
		if err != nil {
			return false, err
		}
		info.Content = string(content)
	}
	if strings.HasPrefix(info.Content, "PK\x03\x04") {
		return false, errors.New("a zip is not unpacked: add each .proto file as a schema of its own, and import it by that name")
	}
	return s.registry.PutSchema(info.Name, catalog.Schema{Content: info.Content, Version: info.Version}, mayReplace)
}

func (s *Server) listSchemas(r *http.Request) (answer.Answer, error) {
	switch r.PathValue("type") {
	case protobuf:
		var names []string
		s.registry.View(func(c *catalog.Catalog) { names = sortedNames(c.Schemas) })
		return answer.JSON(names)
	case custom:
		return listNothing(r)
	}
	return refuse(fmt.Errorf("schema type %.100s not found", r.PathValue("type")))
}

func readSchema(r *http.Request) (schemaInfo, error) {
	inPath := schemaInfo{Type: r.PathValue("type"), Name: r.PathValue("name")}
	info := inPath
	if err := decode(r, "Invalid body: Error decoding schema json", &info); err != nil {
		return info, err
	}
	if info.Type != inPath.Type || inPath.Name != "" && info.Name != inPath.Name {
		return info, errors.New("Invalid body: Type or name does not match")
	}
	if err := info.check(); err != nil {
		return info, answer.Prefix("Invalid body", err)
	}
	return info, answer.CheckID(info.Name)
}

func (s *Server) createSchema(r *http.Request) (answer.Answer, error) {
	info, err := readSchema(r)
	if err != nil {
		return refuse(err)
	}
	_, err = s.putSchema(r.Context(), info, false)
	return created("protobuf schema %s is created", info.Name), answer.Prefix("schema create command error", err)
}

func (s *Server) updateSchema(r *http.Request, name string) (answer.Answer, error) {
	info, err := readSchema(r)
	if err != nil {
		return refuse(err)
	}
	_, err = s.putSchema(r.Context(), info, true)
	return ok("protobuf schema %s is updated", name), answer.Prefix("schema update command error", err)
}

func (s *Server) getSchema(r *http.Request, name string) (answer.Answer, error) {
	var schema catalog.Schema
	s.registry.View(func(c *catalog.Catalog) { schema = c.Schemas[name] })
	if r.PathValue("type") != protobuf || schema.Content == "" {
		return refuse(fmt.Errorf("schema type %.100s id %s not found in registry", r.PathValue("type"), name))
	}
	return answer.JSON(schemaInfo{Type: protobuf, Name: name, Content: schema.Content, File: s.files.Path(files.Schema(name)), Version: schema.Version})
}

func (s *Server) deleteSchema(r *http.Request, name string) (answer.Answer, error) {
	schemaType := r.PathValue("type")
	err := fmt.Errorf("schema %.100s.%s not found", schemaType, name)
	if schemaType == protobuf {
		err = s.registry.DeleteSchema(name)
	}
	return ok("protobuf schema %s is deleted", name), answer.Prefix(fmt.Sprintf("delete %.100s schema %s error", schemaType, name), err)
}

// uploadSchema is the one route whose errors eKuiper labels as JSON.
func (s *Server) uploadSchema(r *http.Request) (answer.Answer, error) {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	a, err := answer.Answer{}, errors.New("Invalid content type: content type must be multipart/form-data")
	if mediaType == multipartType {
		a, err = s.receiveSchema(r)
	}
	if err != nil {
		a = answer.Refusal(err)
		a.Type = answer.TypeJSON
	}
	if mediaType != multipartType {
		a.Status = http.StatusUnsupportedMediaType
	}
	return a, nil
}

func (s *Server) receiveSchema(r *http.Request) (answer.Answer, error) {
	info, fields := schemaInfo{Type: r.PathValue("type"), Name: r.PathValue("name")}, map[string]string{}
	if err := answer.CheckID(info.Name); err != nil {
		return refuse(err)
	}
	err := eachPart(r, func(name, _ string, content io.Reader) error {
		if _, isRepeated := fields[name]; isRepeated {
			return fmt.Errorf("%.50s field must appear exactly once", name)
		}
		text, err := io.ReadAll(content)
		fields[name] = string(text)
		return err
	})
	if err == nil && fields["file"] == "" {
		err = errors.New("file field is required")
	}
	if err != nil {
		return refuse(answer.Prefix("Invalid multipart body", err))
	}
	info.Content, info.Version = fields["file"], fields["version"]
	if err := info.check(); err != nil {
		return refuse(answer.Prefix("Invalid schema", err))
	}
	isNew, err := s.putSchema(r.Context(), info, true)
	if err != nil {
		return refuse(answer.Prefix("schema upsert error", err))
	}
	a, err := answer.JSON(schemaInfo{Type: protobuf, Name: info.Name})
	a.Header = http.Header{"Location": {"/schemas/protobuf/" + info.Name}}
	if isNew {
		a.Status = http.StatusCreated
	}
	return a, err
}
