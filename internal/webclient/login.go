package webclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/weirsql/weir/internal/connect"
	"github.com/weirsql/weir/internal/gotemplate"
)

// OAuth is the keys by which a client gets a token. The form in RuleGo's editor is built from the tags.
type OAuth struct {
	Access  TokenRequest `json:"access" label:"Login" desc:"The POST that gives a token. Templates can read the fields of its answer, as in Bearer {{.access_token}}"`
	Refresh TokenRequest `json:"refresh" label:"Renewal" desc:"The POST that renews the token. Without it, the login is repeated"`
	Expire  string       `json:"expire" label:"Lifetime, in seconds" desc:"The token is renewed after half of it. By default, the answer's expires_in"`
}

// TokenRequest is a POST whose answer is a JSON object.
type TokenRequest struct {
	URL     string            `json:"url" label:"URL"`
	Headers map[string]string `json:"headers" label:"Headers"`
	Body    string            `json:"body" label:"Body"`
}

// Login holds a token, and renews it. It is safe for concurrent use. A nil one has no token.
type Login struct {
	// refresh is nil if there is none.
	access, refresh *request

	mu     sync.Mutex
	expire *gotemplate.Template
	// answer is nil without a token. It is renewed after renewAt, unless that is zero.
	answer  map[string]json.RawMessage
	renewAt time.Time
	// isRefused is set if the token is known to be of no use.
	isRefused bool
}

// NewLogin checks the keys, and reaches no server. It returns nil if they ask for no login.
func NewLogin(c OAuth, web connect.Web) (_ *Login, err error) {
	if c.Access.URL == "" {
		if c.Refresh.URL != "" || c.Access.Body != "" {
			return nil, errors.New("oauth needs access.url")
		}
		return nil, nil
	}
	l := new(Login)
	// Nothing is known before the login, so its body is no template, whatever a password in it holds.
	l.access, err = newRequest(http.MethodPost, c.Access.URL, "", c.Access.Headers, web)
	if err != nil {
		return nil, fmt.Errorf("oauth.access: %w", err)
	}
	l.access.fixedBody = c.Access.Body
	if c.Refresh.URL != "" {
		l.refresh, err = newRequest(http.MethodPost, c.Refresh.URL, c.Refresh.Body, c.Refresh.Headers, web)
	}
	if err != nil {
		return nil, fmt.Errorf("oauth.refresh: %w", err)
	}
	if _, err := strconv.ParseFloat(c.Expire, 64); err != nil && c.Expire != "" && !strings.Contains(c.Expire, "{{") {
		return nil, fmt.Errorf("oauth.expire is %.20q, and must be a number of seconds, or a template of one", c.Expire)
	}
	l.expire, err = gotemplate.Parse("oauth.expire", cmp.Or(c.Expire, "{{.expires_in}}"), nil)
	return l, err
}

// Fields returns those of the server's answer, for templates. It first logs in or renews the token, if that is due.
// The caller may change the map, which is never nil unless there is an error.
func (l *Login) Fields(ctx context.Context, transport http.RoundTripper) (map[string]any, error) {
	if l == nil {
		return map[string]any{}, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.answer != nil && (l.renewAt.IsZero() || time.Now().Before(l.renewAt)) {
		return l.fields(), nil
	}
	if l.answer != nil && l.refresh != nil && l.ask(ctx, transport, l.refresh) == nil {
		return l.fields(), nil
	}
	// A token that could not be renewed is used for as long as the server takes it.
	if err := l.ask(ctx, transport, l.access); err != nil && (l.answer == nil || l.isRefused) {
		return nil, fmt.Errorf("the login has failed: %w", err)
	}
	return l.fields(), nil
}

// Refused says that the server has answered 401, so that the next call of Fields gets another token.
func (l *Login) Refused() {
	if l != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.renewAt, l.isRefused = time.Now(), true
	}
}

func (l *Login) fields() map[string]any {
	fields := map[string]any{}
	for name, value := range l.answer {
		fields[name] = gotemplate.Decode(value)
	}
	return fields
}

func (l *Login) ask(ctx context.Context, transport http.RoundTripper, r *request) error {
	const mostBytes = 1 << 20
	began := time.Now()
	body, err := r.send(ctx, transport, l.fields(), mostBytes)
	if err != nil {
		return err
	}
	var answer map[string]json.RawMessage
	if json.Unmarshal(body, &answer) != nil || answer == nil {
		return errors.New("its answer is not a JSON object")
	}
	if r == l.refresh { // which need not repeat the refresh token
		maps.Copy(l.answer, answer)
	} else {
		l.answer = answer
	}
	l.renewAt, l.isRefused = time.Time{}, false
	// Without a lifetime, the token lasts until it is refused.
	const longest = 365 * 24 * 60 * 60
	text, _ := l.expire.Text(l.fields())
	if seconds, _ := strconv.ParseFloat(text, 64); seconds > 0 {
		l.renewAt = began.Add(time.Duration(min(seconds, longest) / 2 * float64(time.Second)))
	}
	return nil
}
