package streamtohttp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/sinks/internal/body"
)

// layout turns a body into a request.
type layout struct {
	url *sink.Template
	// queryFrom is the index of the first field that is in the URL's query, or -1.
	queryFrom int
	method    string
	hasBody   bool
	// usual are the headers of every request, which those of the user's replace.
	usual   http.Header
	headers *sink.Pairs
	// fileField is empty unless the body is a file in a multipart form, whose other fields are formData.
	fileField string
	formData  *sink.Pairs
}

func newLayout(c *config, encoder *body.Encoder, syntax sink.Syntax) (l *layout, server *url.URL, err error) {
	l = &layout{method: strings.ToUpper(c.Method), hasBody: !c.NoBody, fileField: c.FileField, usual: http.Header{}}
	if !slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodGet, http.MethodDelete, http.MethodHead}, l.method) {
		return nil, nil, fmt.Errorf("method is %q, and must be POST, PUT, PATCH, GET, DELETE or HEAD", c.Method)
	}
	if len(c.FormData) > 0 && c.FileField == "" {
		return nil, nil, errors.New("formData needs fileField, which names the form's field for the body")
	}
	if !httpguts.ValidHeaderFieldValue(c.FileField) {
		return nil, nil, errors.New("fileField has a character that HTTP does not allow")
	}
	if l.hasBody {
		l.usual.Set("Content-Type", encoder.ContentType)
	}
	if l.hasBody && l.fileField == "" && encoder.Compressor != nil {
		if name := encoder.Compressor.Name; name == "gzip" || name == "zstd" {
			l.usual.Set("Content-Encoding", name)
		}
	}
	var headersErr, formErr error
	ofHeaders := syntax
	if c.OAuth.Access.URL != "" {
		ofHeaders.Templates = "go"
	}
	l.headers, headersErr = ofHeaders.Pairs("headers", c.Headers)
	l.formData, formErr = syntax.Pairs("formData", c.FormData)
	if err := cmp.Or(headersErr, formErr); err != nil {
		return nil, nil, err
	}
	for i, name := range l.headers.Names {
		value := l.headers.Templates[i]
		if err := connect.CheckHeader(name, strings.Join(value.Literals, "")); err != nil {
			return nil, nil, err
		}
		if strings.EqualFold(name, "Host") && len(value.Fields) > 0 {
			return nil, nil, errors.New("the header Host cannot read the row, so that a row cannot choose the server")
		}
	}
	server, err = l.parseURL(c.URL, syntax)
	return l, server, err
}

// parseURL returns what comes before the first field. Its errors do not quote the URL, which may hold a secret.
func (l *layout) parseURL(text string, syntax sink.Syntax) (_ *url.URL, err error) {
	l.url, err = syntax.Template("url", text)
	if err != nil {
		return nil, err
	}
	start := l.url.Literals[0]
	server, err := url.Parse(start)
	_, afterScheme, _ := strings.Cut(start, "://")
	if len(l.url.Fields) > 0 && !strings.ContainsAny(afterScheme, "/?") {
		return nil, errors.New("url can read a row only in its path and its query, so that a row cannot choose the server")
	}
	_, wholeErr := url.Parse(strings.Join(l.url.Literals, "x"))
	if err != nil || wholeErr != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
		return nil, errors.New("url must be one such as https://example.com/readings")
	}
	l.queryFrom = slices.IndexFunc(l.url.Literals, func(literal string) bool { return strings.Contains(literal, "?") })
	return server, nil
}

func (l *layout) urlOf(row *sink.Row) (string, error) {
	if l.url.IsGo() {
		address, err := l.url.Run(row, escapeKeepingSlashes)
		return address, cmp.Or(err, checkPath(address))
	}
	var fault error
	address, err := l.url.Expand(row, func(index int, text string) string {
		if l.queryFrom >= 0 && index >= l.queryFrom {
			return url.QueryEscape(text)
		}
		fault = cmp.Or(fault, checkSegment(text))
		return url.PathEscape(text)
	})
	return address, errors.Join(err, fault)
}

func escapeKeepingSlashes(before []byte, text string) string {
	if bytes.IndexByte(before, '?') >= 0 {
		return url.QueryEscape(text)
	}
	return strings.ReplaceAll(url.PathEscape(text), "%2F", "/")
}

func checkPath(address string) error {
	path, _, _ := strings.Cut(address, "?")
	for segment := range strings.SplitSeq(path, "/") {
		if err := checkSegment(segment); err != nil {
			return err
		}
	}
	return nil
}

// checkSegment refuses dots, which a server would resolve even if they are escaped.
func checkSegment(text string) error {
	if text != "" && strings.Trim(text, ".") == "" {
		return fmt.Errorf("%q cannot be a part of a URL's path", text)
	}
	return nil
}

// valuesOf returns those of the headers, and then those of the form.
func (l *layout) valuesOf(row *sink.Row) ([]string, error) {
	headers, err := l.headers.Values(row)
	for i, value := range headers {
		err = cmp.Or(err, connect.CheckHeader(l.headers.Names[i], value))
	}
	if err != nil || len(l.formData.Names) == 0 {
		return headers, err
	}
	fields, err := l.formData.Values(row)
	return slices.Concat(headers, fields), err
}

func (l *layout) request(ctx context.Context, part *body.Part, content []byte) (*http.Request, error) {
	headers := l.usual.Clone()
	switch {
	case !l.hasBody:
		content = nil
	case l.fileField != "":
		content = l.form(content, part.Values[len(l.headers.Names):], headers)
	}
	for i, name := range l.headers.Names {
		headers.Set(name, part.Values[i])
	}
	request, err := http.NewRequestWithContext(ctx, l.method, part.To, bytes.NewReader(content))
	if err != nil {
		return nil, errors.New("the row gives a URL that is not valid")
	}
	request.Header = headers
	if host := headers.Get("Host"); host != "" {
		request.Host = host
	}
	return request, nil
}

// form returns one with the content as a file, which is named for the time in milliseconds. It sets the Content-Type.
func (l *layout) form(content []byte, values []string, headers http.Header) []byte {
	var text bytes.Buffer // which takes all, so nothing here fails
	form := multipart.NewWriter(&text)
	file, _ := form.CreateFormFile(l.fileField, strconv.FormatInt(time.Now().UnixMilli(), 10))
	_, _ = file.Write(content)
	for i, name := range l.formData.Names {
		_ = form.WriteField(name, values[i])
	}
	_ = form.Close()
	headers.Set("Content-Type", form.FormDataContentType())
	return text.Bytes()
}
