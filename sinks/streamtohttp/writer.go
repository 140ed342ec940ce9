package streamtohttp

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/webclient"
	"github.com/weirsql/weir/sinks/internal/body"
)

// longestRetryAfter bounds the pause that a server can ask for.
const longestRetryAfter = time.Hour

type writer struct {
	client *http.Client
	// login is nil without oauth.
	login *webclient.Login
	*layout
	encoder  *body.Encoder
	mostRows int
	// answersLog is nil unless each answer is logged.
	answersLog *stream.Log
	// statusField is empty unless the answer's JSON has a status of its own.
	statusField string

	// taken counts the requests that the server has accepted.
	taken int
	// pause is the answer that asked for no request before resumeAt.
	pause    error
	resumeAt time.Time
	// unfinished is the batch whose last attempt failed.
	unfinished attempt
}

// attempt remembers what the server has had of a batch, so that the next attempt goes on from there.
type attempt struct {
	// digest is that of the batch, and id its name, which is made up if it has none.
	digest sink.Digest
	id     string
	count  int
	// answers has, by its key, each request that the server has taken or refused.
	answers map[string]error
}

func (w *writer) Write(ctx context.Context, batch *sink.Batch) error {
	if time.Now().Before(w.resumeAt) {
		return w.pause
	}
	if w.login != nil {
		token, err := w.login.Fields(ctx, w.client.Transport)
		if err != nil {
			return err
		}
		w.headers.Give(token)
	}
	w.begin(batch)
	places := map[*sink.Row]int{}
	for i := range batch.Rows {
		places[&batch.Rows[i]] = i
	}
	doubtful, err := w.sendParts(ctx, w.encoder.SplitWith(batch, w.mostRows, w.urlOf, w.valuesOf), places)
	if err != nil {
		return err
	}
	for _, part := range doubtful {
		err := w.sendPart(ctx, part, places)
		if err != nil && !isSuspect(err) {
			return err
		}
		for _, row := range part.Rows {
			row.Refusal = cmp.Or(row.Refusal, err)
		}
	}
	w.unfinished = attempt{}
	return nil
}

func isSuspect(err error) bool { return errors.As(err, new(*stream.SuspectError)) }

// sendParts returns those that the server keeps answering with 403, 404 or 500 although it takes others.
// A batch first gets a few attempts in order, in case that is an outage.
func (w *writer) sendParts(ctx context.Context, parts []body.Part, places map[*sink.Row]int) (doubtful []body.Part, _ error) {
	const attemptsInOrder, mostFailures = 2, 16
	w.unfinished.count++
	var failure error
	failures := 0 // since the server last took one
	for _, part := range parts {
		taken := w.taken
		err := w.sendPart(ctx, part, places)
		switch {
		case err != nil && (!isSuspect(err) || w.unfinished.count <= attemptsInOrder || failures == mostFailures):
			return nil, err
		case err != nil:
			doubtful, failure, failures = append(doubtful, part), err, failures+1
		case w.taken > taken:
			failures = 0
		}
	}
	// After the last part, a URL that is unknown or forbidden is still its rows' fault if the server has taken another.
	if failures > 0 && (!errors.As(failure, new(closedError)) || len(doubtful) == len(parts)) {
		return nil, failure
	}
	return doubtful, nil
}

// closedError is the answer 403 or 404.
type closedError struct{ error }

// sendPart takes each row's place in its batch.
func (w *writer) sendPart(ctx context.Context, part body.Part, places map[*sink.Row]int) error {
	content, encoded := w.encoder.Encode(part.Rows)
	if len(encoded) == 0 {
		return nil
	}
	return sink.Bisect(encoded, func(rows []*sink.Row) (refusal, outage error) {
		key := fmt.Sprintf("%s-%d-%d", w.unfinished.id, places[rows[0]], len(rows))
		if refusal, isAnswered := w.unfinished.answers[key]; isAnswered {
			return refusal, nil
		}
		if len(rows) < len(encoded) {
			content, _ = w.encoder.Encode(rows)
		}
		refusal, outage = w.send(ctx, &part, key, content)
		if outage == nil {
			w.unfinished.answers[key] = refusal
		}
		return refusal, outage
	})
}

func (w *writer) begin(batch *sink.Batch) {
	id, digest := batch.Identify()
	if digest == w.unfinished.digest {
		return
	}
	if id == "" {
		id = rand.Text()
	}
	w.unfinished = attempt{digest: digest, id: url.QueryEscape(id), answers: map[string]error{}}
}

func (w *writer) send(ctx context.Context, part *body.Part, key string, content []byte) (refusal, outage error) {
	request, err := w.request(ctx, part, content)
	if err != nil {
		return err, nil
	}
	request.Header.Set("Idempotency-Key", `"`+key+`"`)
	response, err := w.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, errors.Unwrap(err)) // without the URL
	}
	defer response.Body.Close()
	const mostRead = 64 << 10
	answer, _ := io.ReadAll(io.LimitReader(response.Body, mostRead)) // the status has told what happened
	if w.answersLog != nil {
		w.answersLog.Warnf("the answer is HTTP %d: %.1000q", response.StatusCode, secret.Hide(string(answer)))
	}
	return w.judge(response, answer)
}

// statusOf returns the first failure in the statusField of an answer's objects, or else that of the response.
// An object that has no HTTP status there counts as 400, and an answer that is not JSON does not count.
func (w *writer) statusOf(response *http.Response, answer []byte) int {
	if w.statusField == "" || response.StatusCode/100 != 2 || !json.Valid(answer) {
		return response.StatusCode
	}
	objects := [][]byte{answer}
	if answer[rawjson.SkipSpace(answer, 0)] == '[' {
		objects = slices.Collect(rawjson.Elements(answer))
	}
	for _, object := range objects {
		status, _ := strconv.Atoi(string((&sink.Row{JSON: object}).Field(w.statusField)))
		if status/100 == 4 || status/100 == 5 {
			return status
		}
		if status/100 != 2 {
			return http.StatusBadRequest
		}
	}
	return response.StatusCode
}

// judge tells whose fault an answer is.
func (w *writer) judge(response *http.Response, answer []byte) (refusal, outage error) {
	status := w.statusOf(response, answer)
	if status/100 == 2 || status == http.StatusSeeOther {
		w.taken++
		return nil, nil
	}
	if status == http.StatusUnauthorized {
		w.login.Refused()
	}
	described := fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
	if len(answer) > 0 {
		described = fmt.Errorf("%w: %.200q", described, secret.Hide(string(answer)))
	}
	switch {
	case status/100 == 3:
		return nil, fmt.Errorf("HTTP %d: the redirect would drop the body or leave the server, so give the node the URL that it leads to", status)
	case status == http.StatusForbidden, status == http.StatusNotFound:
		return nil, &stream.SuspectError{Err: closedError{described}}
	case status == http.StatusInternalServerError:
		return nil, &stream.SuspectError{Err: described}
	case status == http.StatusUnauthorized, status == http.StatusMethodNotAllowed, status == http.StatusProxyAuthRequired, status == http.StatusRequestTimeout,
		status == http.StatusUnsupportedMediaType, status == http.StatusTooEarly, status == http.StatusTooManyRequests, status > http.StatusInternalServerError:
		w.pause, w.resumeAt = described, time.Now().Add(retryAfter(response.Header))
		return nil, described
	}
	return described, nil
}

// retryAfter reads seconds or a date. The date counts from the server's own, since a gateway's clock may be wrong.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, longestRetryAfter)
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(until.Sub(now), longestRetryAfter)
}

func (w *writer) Close() { w.client.CloseIdleConnections() }
