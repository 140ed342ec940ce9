package action

import (
	"cmp"
	"maps"
	"net/http"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

const httpNode = "x/streamToHttp"

func restSink(a *action) Node {
	s := a.httpSettings(a.String("url", "http://localhost"))
	method := a.Choice("method", http.MethodGet, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete, http.MethodPatch, http.MethodHead)
	s["method"] = method
	usualType := "json"
	if method == http.MethodGet || method == http.MethodHead {
		usualType = "none"
	}
	bodyType := a.Choice("bodyType", usualType, "none", "json", "text", "html", "xml", "javascript", "form", "binary", "formdata")
	if needed := map[string]string{"json": "json", "form": "urlencoded"}[bodyType]; needed != "" && a.format() != needed {
		a.Failf("format", "must be %s if bodyType is %s", needed, bodyType)
	}
	set(s, "noBody", bodyType == "none")
	formData, fileField := a.StringMap("formData"), a.String("fileFieldName", "")
	if bodyType == "formdata" {
		s["fileField"] = cmp.Or(fileField, "file")
	}
	if bodyType == "formdata" && len(formData) > 0 {
		s["formData"] = formData
	}
	if headers := a.HeadersWith(props.ContentTypes[bodyType]); len(headers) > 0 {
		s["headers"] = headers
	}

	timeout := a.Duration("timeout", 5*time.Second)
	if timeout < 0 {
		a.Failf("timeout", "must be greater than or equal to 0")
	}
	if timeout > 0 {
		s["timeout"] = timeout.String()
	}
	// eKuiper reads an answer's body only to log it, and only then finds the code there.
	logsAnswers := a.Bool("debugResp", false)
	set(s, "logAnswers", logsAnswers)
	if a.Choice("responseType", "code", "code", "body") == "body" && logsAnswers {
		s["statusField"] = "code"
	}
	if oauth := a.OAuth(); oauth != nil {
		s["oauth"] = oauth
		maps.Copy(s, a.tlsFor(oauth["access"].(settings)["url"].(string)))
	}
	return a.withBodies(httpNode, s)
}

func (a *action) httpSettings(url string) settings {
	s := settings{"url": url, "refuseLinkLocal": true}
	maps.Copy(s, a.tlsFor(url))
	return s
}
