package server

import (
	"net/http"
	"regexp"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/weirprom"
)

// Metrics serves those of a pool's chains, of Go and of the process, for Prometheus.
func Metrics(pool types.RuleEnginePool) http.Handler {
	registry := prometheus.NewRegistry()
	liveHeap := collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{Matcher: regexp.MustCompile("^/gc/heap/live:bytes$")})
	registry.MustRegister(weirprom.NewCollector(pool), collectors.NewGoCollector(liveHeap), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A compressor would take a megabyte for each scrape.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4, DisableCompression: true})
}
