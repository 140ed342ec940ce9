package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/weirsql/weir/internal/egress"
)

// client fetches from any address but a link-local one.
var client = func() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true}
	egress.Guard(transport)
	return &http.Client{Transport: transport, Timeout: time.Minute}
}()

// Fetch opens an http or https URL, or a file URL that leads into the folder. Reading fails past the limit.
// Its errors do not quote the URL, which may hold a token.
func (f *Folder) Fetch(ctx context.Context, address string, limit int64) (content io.ReadCloser, err error) {
	u, err := url.Parse(address)
	switch {
	case err == nil && u.Scheme == "file":
		content, err = f.openPath(u.Host + u.Path)
	case err == nil && (u.Scheme == "http" || u.Scheme == "https"):
		content, err = get(ctx, u)
	default:
		err = errors.New("file must be a URL that starts with http://, https:// or file://")
	}
	if err != nil {
		return nil, err
	}
	return http.MaxBytesReader(nil, content, limit), nil
}

// Read returns all that Fetch gives.
func (f *Folder) Read(ctx context.Context, address string, limit int64) ([]byte, error) {
	content, err := f.Fetch(ctx, address, limit)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (f *Folder) openPath(path string) (io.ReadCloser, error) {
	resolved, err := f.path.Resolve(path)
	if err != nil {
		return nil, fmt.Errorf("file access denied: the path %w", err)
	}
	name, err := filepath.Rel(string(f.path), resolved)
	if err != nil {
		return nil, err
	}
	if info, err := f.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", name)
	}
	return f.root.Open(name)
}

func get(ctx context.Context, u *url.URL) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, errors.New("file is not a valid URL")
	}
	response, err := Do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Do sends a request to any address but a link-local one, and fails unless the answer is a success. Its errors name only the host.
func Do(request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if failure := new(url.Error); errors.As(err, &failure) {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, failure.Err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, errors.Join(fmt.Errorf("%s answers %s", request.URL.Host, response.Status), response.Body.Close())
	}
	return response, nil
}
