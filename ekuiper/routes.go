package ekuiper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/logs"
)

// The limits of bodies.
const (
	usualBody  = 1 << 20
	batchBody  = 4 << 20
	importBody = 16 << 20
	uploadBody = 64 << 20
)

var largerBodies = map[string]int64{
	"/batch/req": batchBody, "/config/uploads": uploadBody,
	"/ruleset/import": importBody, "/data/import": importBody, "/v2/data/import": importBody, "/async/data/import": importBody,
}

type handler func(*http.Request) (answer.Answer, error)

// routeTable has handlers under patterns such as "GET /rules/{id}".
type routeTable map[string]handler

func (s *Server) table() routeTable {
	all := routeTable{}
	for _, subject := range []routeTable{
		s.systemRoutes(), s.streamRoutes(), s.ruleRoutes(), s.statusRoutes(), s.tagRoutes(), s.testRoutes(), s.traceRoutes(), s.connectionRoutes(),
		s.metadataRoutes(), s.schemaRoutes(), s.uploadRoutes(), s.scriptRoutes(), s.transferRoutes(), s.taskRoutes(), extensionRoutes(),
	} {
		maps.Copy(all, subject)
	}
	return all
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for pattern, handle := range s.table() {
		method, path, _ := strings.Cut(pattern, " ")
		limit := cmp.Or(largerBodies[path], usualBody)
		if path == "/" {
			path = "/{$}"
		}
		mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, limit)
			a, err := handle(r)
			if err != nil {
				a = answer.Refusal(err)
			}
			s.log.Printf(logs.Debug, "%s %.200q: %d", r.Method, r.URL.Path, max(a.Status, http.StatusOK))
			a.Write(w)
		})
	}
	return mux
}

// route differs from the mux in that HEAD is not GET, and that a wrong method gets no body.
func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	has := func(method string) bool {
		_, pattern := s.routes.Handler(&http.Request{Method: method, Host: r.Host, URL: r.URL})
		return pattern != "" && method != http.MethodHead
	}
	if !has(r.Method) && slices.ContainsFunc([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, has) {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// decode reads a body as JSON, whatever its Content-Type, since curl's default is that of a form. prefix starts its errors.
func decode(r *http.Request, prefix string, into any) error {
	err := json.NewDecoder(r.Body).Decode(into)
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) { // whose own words name types of Go's
		err = fmt.Errorf("%s cannot be a JSON %s", cmp.Or(mismatch.Field, "the body"), mismatch.Value)
	}
	return answer.Prefix(prefix, err)
}

func readBody(r *http.Request) (string, error) {
	body, err := io.ReadAll(r.Body)
	return string(body), answer.Prefix("Invalid body", err)
}

// withID refuses a request unless its path's parameter is a valid id.
func withID(parameter string, handle func(*http.Request, string) (answer.Answer, error)) handler {
	return func(r *http.Request) (answer.Answer, error) {
		if err := answer.CheckID(r.PathValue(parameter)); err != nil {
			return refuse(err)
		}
		return handle(r, r.PathValue(parameter))
	}
}

func refuse(err error) (answer.Answer, error) { return answer.Answer{}, err }

func ok(format string, args ...any) answer.Answer { return answer.Text(http.StatusOK, format, args...) }

func created(format string, args ...any) answer.Answer {
	return answer.Text(http.StatusCreated, format, args...)
}

// sortedNames is never nil, so that it is an array in JSON.
func sortedNames[T any](items map[string]T) []string {
	return append([]string{}, slices.Sorted(maps.Keys(items))...)
}
