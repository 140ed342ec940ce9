package ekuiper

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/pbnjay/memory"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/logs"
)

const mostBatched = 256

var errNoStop = errors.New("the program that serves this API does not let it stop the process")

func (s *Server) systemRoutes() routeTable {
	return routeTable{
		"GET /":                   s.describeProcess,
		"POST /":                  s.describeProcess,
		"GET /ping":               func(*http.Request) (answer.Answer, error) { return answer.Answer{}, nil },
		"GET /stop":               s.stop,
		"POST /stop":              s.stop,
		"PATCH /configs":          s.configure,
		"POST /batch/req":         s.batch,
		"GET /metrics/dump":       s.getDump,
		"GET /metrics/dump/check": s.checkDump,
	}
}

func (s *Server) describeProcess(*http.Request) (answer.Answer, error) {
	upTime, total := time.Since(s.startedAt), memory.TotalMemory()
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		total = uint64(limit)
	}
	about := map[string]any{
		"version": s.options.Version, "os": runtime.GOOS, "arch": runtime.GOARCH,
		"upTimeSeconds": int64(upTime.Seconds()), "memoryTotal": strconv.FormatUint(total, 10),
	}
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	families, _ := process.Gather() // what the system does not tell is left out
	for _, family := range families {
		sample := family.GetMetric()[0]
		switch family.GetName() {
		case "process_cpu_seconds_total":
			about["cpuUsage"] = fmt.Sprintf("%.2f%%", 100*sample.GetCounter().GetValue()/max(upTime.Seconds(), 1))
		case "process_resident_memory_bytes":
			about["memoryUsed"] = fmt.Sprintf("%.0f", sample.GetGauge().GetValue())
		}
	}
	return answer.JSONAsText(about)
}

func (s *Server) stop(*http.Request) (answer.Answer, error) {
	if s.options.Stop == nil {
		return refuse(errNoStop)
	}
	s.log.Printf(logs.Info, "stopping, as /stop has asked")
	s.options.Stop()
	return ok("stop success"), nil
}

func (s *Server) configure(r *http.Request) (answer.Answer, error) {
	var body struct {
		logs.Settings
		TimeZone          *string
		MetricsDumpConfig struct{ Enable *bool }
	}
	if err := decode(r, "Invalid JSON", &body); err != nil {
		return refuse(err)
	}
	if body.TimeZone != nil {
		if _, err := time.LoadLocation(*body.TimeZone); err != nil {
			return refuse(answer.Prefix("Invalid TZ", err))
		}
	}
	err := s.log.Set(body.Settings)
	if err == nil && body.TimeZone != nil {
		err = s.registry.SetTimeZone(*body.TimeZone)
	}
	if enable := body.MetricsDumpConfig.Enable; err == nil && enable != nil {
		s.dumps.setEnabled(*enable)
	}
	return answer.Answer{Status: http.StatusNoContent}, err
}

// recorder keeps a response in memory.
type recorder struct {
	bytes.Buffer
	status int
}

func (*recorder) Header() http.Header      { return http.Header{} }
func (r *recorder) WriteHeader(status int) { r.status = status }

type inBatchKey struct{}

func (s *Server) batch(r *http.Request) (answer.Answer, error) {
	type outcome struct {
		Code     int    `json:"code"`
		Response string `json:"response,omitempty"`
		Error    string `json:"error,omitempty"`
	}
	var requests []struct{ Method, Path, Body string }
	switch err := decode(r, "Invalid body", &requests); {
	case err != nil:
		return refuse(err)
	case len(requests) > mostBatched:
		return refuse(fmt.Errorf("a batch takes up to %d requests", mostBatched))
	case r.Context().Value(inBatchKey{}) != nil:
		return refuse(errors.New("a batch cannot hold another"))
	}
	ctx, outcomes, size := context.WithValue(r.Context(), inBatchKey{}, true), []outcome{}, 0
	for _, given := range requests {
		request, err := http.NewRequestWithContext(ctx, given.Method, given.Path, strings.NewReader(given.Body))
		if size > importBody {
			err = fmt.Errorf("it was not run, since the answers before it are over the limit of %d MiB", importBody>>20)
		}
		if err != nil {
			outcomes = append(outcomes, outcome{Error: err.Error()})
			continue
		}
		request.Header = r.Header
		response := recorder{status: http.StatusOK}
		s.route(&response, request)
		outcomes, size = append(outcomes, outcome{Code: response.status, Response: response.String()}), size+response.Len()
	}
	return answer.JSON(outcomes)
}
