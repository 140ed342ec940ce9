package ekuiper

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/files"
)

const multipartType = "multipart/form-data"

func (s *Server) uploadRoutes() routeTable {
	return routeTable{
		"GET /config/uploads":           s.listUploads,
		"POST /config/uploads":          s.upload,
		"DELETE /config/uploads/{name}": s.deleteUpload,
	}
}

// eachPart streams the parts of a form, so that none is held in memory or in a temporary file.
func eachPart(r *http.Request, take func(field, fileName string, content io.Reader) error) error {
	parts, err := r.MultipartReader()
	for err == nil {
		part, nextErr := parts.NextPart()
		if nextErr == io.EOF { // one that is wrapped means that the body was cut short
			return nil
		} else if nextErr != nil {
			return nextErr
		}
		err = take(part.FormName(), part.FileName(), part)
	}
	return err
}

func (s *Server) listUploads(*http.Request) (answer.Answer, error) {
	paths, err := s.files.Uploads()
	if err != nil {
		return refuse(answer.Prefix("Error reading the file upload dir", err))
	}
	return answer.JSON(paths)
}

func (s *Server) upload(r *http.Request) (answer.Answer, error) {
	receive := s.uploadJSON
	if mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); mediaType == multipartType {
		receive = s.uploadForm
	}
	path, err := receive(r)
	return created("%s", path), err
}

func (s *Server) saveUpload(given string, content io.Reader) (path string, err error) {
	name, err := files.Upload(given)
	if err != nil {
		return "", err
	}
	return s.files.Path(name), s.files.Write(name, content)
}

func (s *Server) uploadForm(r *http.Request) (path string, err error) {
	err = eachPart(r, func(field, fileName string, content io.Reader) (err error) {
		if field == "uploadFile" && path == "" {
			path, err = s.saveUpload(fileName, content)
		}
		return err
	})
	if err == nil && path == "" {
		return "", answer.Prefix("Error Retrieving the File", http.ErrMissingFile)
	}
	return path, answer.Prefix("Error saving the file", err)
}

func (s *Server) uploadJSON(r *http.Request) (path string, err error) {
	const missing, failed = "Invalid body: missing necessary field: invalid body: ", "Upload error: getFile has error"
	var body struct{ Name, Content, File string }
	r.Body = http.MaxBytesReader(nil, r.Body, importBody) // since it is held in memory
	switch err := decode(r, "Invalid body: Error decoding file json", &body); {
	case err != nil:
		return "", err
	case body.Content == "" && body.File == "":
		return "", errors.New(missing + "content or FilePath is required")
	case body.Name == "":
		return "", errors.New(missing + "name is required")
	}
	content := io.NopCloser(strings.NewReader(body.Content))
	if body.File != "" {
		content, err = s.files.Fetch(r.Context(), body.File, uploadBody)
	}
	if err != nil {
		return "", answer.Prefix(failed, err)
	}
	defer content.Close()
	path, err = s.saveUpload(body.Name, content)
	return path, answer.Prefix(failed, err)
}

func (s *Server) deleteUpload(r *http.Request) (answer.Answer, error) {
	name, err := files.Upload(r.PathValue("name"))
	if err == nil {
		err = s.files.Remove(name)
	}
	return ok("ok"), answer.Prefix("Error deleting the file", err)
}
