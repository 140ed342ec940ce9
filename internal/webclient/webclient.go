// Package webclient fetches a page again and again: it fills in the request, logs in, and checks the answer.
package webclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/rawjson"
)

// Config is the keys of a request. The form in RuleGo's editor is built from the tags.
type Config struct {
	URL         string            `json:"url" label:"URL" required:"true" desc:"After the host it is a Go template, as the headers and the body are"`
	Method      string            `json:"method" label:"Method" desc:"By default GET, or POST if there is a body"`
	Headers     map[string]string `json:"headers" label:"Headers" desc:"Sent with each request, such as Authorization"`
	Body        string            `json:"body" label:"Body" component:"{\"type\":\"textarea\"}"`
	CodeField   string            `json:"codeField" label:"Status field" desc:"For a server that tells of faults in the body: a field that must be from 200 to 299"`
	OAuth       OAuth             `json:"oauth" label:"OAuth"`
	connect.Web `json:",squash"`  //nolint:staticcheck // the option of RuleGo's decoder
}

// Client is safe for concurrent use. Its errors hold no credentials, query string or header value.
type Client struct {
	request   *request
	login     *Login
	transport *http.Transport
	codeField string
	maxBytes  int64
}

// New checks a configuration, and reaches no server. maxBytes limits an answer, once it is decompressed.
func New(c Config, maxBytes int64, resolve connect.Resolver) (_ *Client, err error) {
	method := http.MethodGet
	if c.Body != "" {
		method = http.MethodPost
	}
	method = cmp.Or(strings.ToUpper(c.Method), method)
	if !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}, method) {
		return nil, fmt.Errorf("method is %.20q, and must be GET, POST, PUT, PATCH or DELETE", c.Method)
	}
	client := &Client{codeField: c.CodeField, maxBytes: maxBytes}
	client.request, err = newRequest(method, c.URL, c.Body, c.Headers, c.Web)
	if err != nil {
		return nil, err
	}
	client.login, err = NewLogin(c.OAuth, c.Web)
	if err != nil {
		return nil, err
	}
	client.transport, err = c.Transport(resolve)
	return client, err
}

// Fetch returns the body of the answer, which may be empty. The templates read values, and the fields of the login's answer.
func (c *Client) Fetch(ctx context.Context, values map[string]any) ([]byte, error) {
	body, err := c.attempt(ctx, values)
	if c.login != nil && errors.Is(err, statusError(http.StatusUnauthorized)) {
		c.login.Refused()
		return c.attempt(ctx, values)
	}
	return body, err
}

func (c *Client) attempt(ctx context.Context, values map[string]any) ([]byte, error) {
	fields, err := c.login.Fields(ctx, c.transport)
	if err != nil {
		return nil, errors.New(err.Error()) // a 401 of the login is no reason to try it again
	}
	maps.Copy(fields, values)
	body, err := c.request.send(ctx, c.transport, fields, c.maxBytes)
	if err != nil || c.codeField == "" {
		return body, err
	}
	return body, c.checkCodes(body)
}

func (c *Client) checkCodes(body []byte) error {
	rows, err := Rows(body)
	for _, row := range rows {
		code := 0.0
		for name, value := range rawjson.Members(row) {
			if strings.EqualFold(name, c.codeField) {
				code, _ = strconv.ParseFloat(strings.Trim(string(value), `"`), 64) // anything else is no success
			}
		}
		if code < 200 || code >= 300 {
			return fmt.Errorf("in the field %s of its body, %w", c.codeField, statusError(code))
		}
	}
	return err
}

// CloseIdle lets go of the connections. A later Fetch makes another.
func (c *Client) CloseIdle() { c.transport.CloseIdleConnections() }

var errNoRows = errors.New("the answer is neither a JSON object nor an array of them")

// Rows returns the objects of a body that is one, or an array of them. An empty body has none.
func Rows(body []byte) (rows [][]byte, _ error) {
	if rawjson.SkipSpace(body, 0) == len(body) {
		return nil, nil
	}
	body, err := engine.NormalizeJSON(body)
	if err != nil {
		return nil, errNoRows
	}
	body = body[rawjson.SkipSpace(body, 0):]
	rows = [][]byte{body}
	if body[0] == '[' {
		rows = slices.Collect(rawjson.Elements(body))
	}
	if slices.ContainsFunc(rows, func(row []byte) bool { return row[0] != '{' }) {
		return nil, errNoRows
	}
	return rows, nil
}
