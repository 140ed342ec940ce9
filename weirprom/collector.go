// Package weirprom gives Prometheus the metrics of Weir's nodes:
//
//	prometheus.MustRegister(weirprom.NewCollector(rulego.Rules))
package weirprom

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
)

// NewCollector returns a collector for the chains that are in the pool at each
// scrape. Series are labelled by chain id and node id, so give the collectors of
// two pools a label that tells them apart, with [prometheus.WrapRegistererWith].
func NewCollector(pool types.RuleEnginePool) prometheus.Collector { return collector{pool} }

type collector struct{ pool types.RuleEnginePool }

func (collector) Describe(descs chan<- *prometheus.Desc) {
	for _, f := range families {
		descs <- f.desc
	}
}

func (c collector) Collect(series chan<- prometheus.Metric) {
	c.pool.Range(func(_, value any) bool {
		if chain, ok := value.(types.RuleEngine); ok {
			collectChain(chain, series)
		}
		return true
	})
}

func collectChain(chain types.RuleEngine, series chan<- prometheus.Metric) {
	for _, node := range weir.Metrics(chain) {
		for _, f := range families {
			f.read(&node, func(value float64, more ...string) {
				labels := append([]string{chain.Id(), node.ID}, more...)
				for i, label := range labels {
					labels[i] = strings.ToValidUTF8(label, "\ufffd") // or the client panics
				}
				series <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
			})
		}
	}
}
