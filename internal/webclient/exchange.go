package webclient

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/weirsql/weir/engine"
)

// ErrTooLarge is wrapped by the error for an answer over its limit.
var ErrTooLarge = errors.New("the answer is larger than the limit")

// statusError is an answer other than success.
type statusError int

func (e statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e))))
}

// send returns the body of a successful answer. Its errors name the host, and no more of the URL.
func (r *request) send(ctx context.Context, transport http.RoundTripper, values map[string]any, maxBytes int64) (body []byte, err error) {
	built, err := r.build(ctx, values)
	if err != nil {
		return nil, err
	}
	answer, err := (&http.Client{Transport: transport, CheckRedirect: r.redirect}).Do(built)
	if withURL := new(url.Error); errors.As(err, &withURL) {
		err = withURL.Err
	}
	if err == nil {
		defer answer.Body.Close()
		body, err = readBody(answer, maxBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.origin.Host, err)
	}
	return body, nil
}

// redirect keeps secrets from other servers: net/http would pass on an API key, the body, and the query string as Referer.
func (r *request) redirect(next *http.Request, via []*http.Request) error {
	const mostRedirects = 10
	if len(via) >= mostRedirects {
		return fmt.Errorf("stopped after %d redirects", mostRedirects)
	}
	if next.URL.Scheme == r.origin.Scheme && next.URL.Host == r.origin.Host {
		return nil
	}
	clear(next.Header)
	if next.ContentLength > 0 {
		return http.ErrUseLastResponse
	}
	return nil
}

func readBody(answer *http.Response, maxBytes int64) ([]byte, error) {
	if status := answer.StatusCode; status/100 != 2 {
		return nil, statusError(status)
	}
	sent := bufio.NewReader(answer.Body)
	if _, err := sent.Peek(1); errors.Is(err, io.EOF) {
		return nil, nil
	}
	plain, err := decompress(sent, strings.ToLower(answer.Header.Get("Content-Encoding")))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	body, err := io.ReadAll(io.LimitReader(plain, maxBytes+1))
	if err == nil && int64(len(body)) > maxBytes {
		err = fmt.Errorf("%w of %d bytes", ErrTooLarge, maxBytes)
	}
	return body, err
}

// decompress passes over an encoding that it does not know, since some servers name a character set there.
func decompress(sent *bufio.Reader, encoding string) (io.ReadCloser, error) {
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(sent)
	case "deflate", "zlib", "flate":
		// Servers disagree on whether it has zlib's header, which is a multiple of 31.
		if header, err := sent.Peek(2); err == nil && header[0]&0x0F == 8 && (int(header[0])<<8|int(header[1]))%31 == 0 {
			return zlib.NewReader(sent)
		}
		return flate.NewReader(sent), nil
	case "zstd":
		decoder, err := zstd.NewReader(sent, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(engine.MaxMessageBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(sent), nil
}
