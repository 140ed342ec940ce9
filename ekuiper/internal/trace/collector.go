package trace

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/files"
	"github.com/weirsql/weir/internal/egress"
)

// collector takes spans as OTLP over HTTP, in JSON.
type collector struct {
	url, service string
	// isFailing keeps an outage to one line of the log.
	isFailing bool
}

// SetCollector sends all later spans to an address such as localhost:4318, or to none if it is empty.
func (t *Tracer) SetCollector(address, service string) error {
	var next *collector
	if address != "" {
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		u, err := url.Parse(address)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errors.New("collector_url must be an address such as localhost:4318")
		}
		if err := egress.CheckHost(u.Hostname()); err != nil {
			return err
		}
		if strings.Trim(u.Path, "/") == "" {
			u.Path = "/v1/traces"
		}
		next = &collector{url: u.String(), service: service}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collector = next
	return nil
}

// send tries once. The spans of an outage are only kept here.
func (t *Tracer) send(ctx context.Context, spans []Span) {
	t.mu.Lock()
	c := t.collector
	t.mu.Unlock()
	if c == nil || len(spans) == 0 {
		return
	}
	err := c.post(context.WithoutCancel(ctx), spans)
	t.mu.Lock()
	isNews := err != nil && !c.isFailing
	c.isFailing = err != nil
	t.mu.Unlock()
	if isNews {
		t.OnError(err)
	}
}

type object = map[string]any

func attributes(values map[string]string) (list []object) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, object{"key": key, "value": object{"stringValue": values[key]}})
	}
	return list
}

func (c *collector) post(ctx context.Context, spans []Span) error {
	const internalKind, patience = 1, 3 * time.Second
	var encoded []object
	for _, s := range spans {
		span := object{
			"traceId": s.TraceID, "spanId": s.SpanID, "name": s.Name, "kind": internalKind, "attributes": attributes(s.Attribute),
			"startTimeUnixNano": strconv.FormatInt(s.StartTime.UnixNano(), 10), "endTimeUnixNano": strconv.FormatInt(s.EndTime.UnixNano(), 10),
		}
		if s.ParentSpanID != noParent {
			span["parentSpanId"] = s.ParentSpanID
		}
		encoded = append(encoded, span)
	}
	body, _ := json.Marshal(object{"resourceSpans": []object{{ // it holds only text and numbers
		"resource":   object{"attributes": attributes(map[string]string{"service.name": c.service})},
		"scopeSpans": []object{{"scope": object{"name": "weir"}, "spans": encoded}},
	}}})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := files.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
