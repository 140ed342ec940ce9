// Package weirprom gives Prometheus the metrics of Weir's nodes:
//
//	prometheus.MustRegister(weirprom.NewCollector(rulego.Rules))
package weirprom

import (
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/rulehost/chain"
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
	for _, f := range stageFamilies {
		descs <- f.desc
	}
	for _, f := range publisherFamilies {
		descs <- f.desc
	}
	for _, f := range sinkFamilies {
		descs <- f.desc
	}
	for _, f := range sourceFamilies {
		descs <- f.desc
	}
}

func (c collector) Collect(series chan<- prometheus.Metric) {
	c.pool.Range(func(_, value any) bool {
		if ruleEngine, ok := value.(types.RuleEngine); ok {
			collectChain(ruleEngine, series)
		}
		return true
	})
}

func collectChain(ruleEngine types.RuleEngine, series chan<- prometheus.Metric) {
	for _, node := range weir.Metrics(ruleEngine) {
		collect(families, &node, series, ruleEngine.Id(), node.ID)
	}
	for _, source := range weir.Sources(ruleEngine) {
		collect(sourceFamilies, &source, series, ruleEngine.Id(), source.ID)
	}
	for _, node := range weir.Sinks(ruleEngine) {
		collect(sinkFamilies, &node, series, ruleEngine.Id(), node.ID)
	}
	for _, node := range weir.Publishers(ruleEngine) {
		collect(publisherFamilies, &node, series, ruleEngine.Id(), node.ID)
	}
	for _, decoder := range chain.Decoders(ruleEngine) {
		for _, stage := range decoder.Stages {
			collect(stageFamilies, &stage, series, ruleEngine.Id(), decoder.ID, stage.Name)
		}
	}
}

func collect[Figures any](all []family[Figures], figures *Figures, series chan<- prometheus.Metric, place ...string) {
	for _, f := range all {
		f.read(figures, func(value float64, more ...string) {
			labels := slices.Concat(place, more)
			for i, label := range labels {
				labels[i] = strings.ToValidUTF8(label, "\ufffd") // or the client panics
			}
			series <- prometheus.MustNewConstMetric(f.desc, f.kind, value, labels...)
		})
	}
}
