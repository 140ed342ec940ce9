package tables_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const devices = 1000

func thousandDevices(b *testing.B) (redis backend, inline keys) {
	b.Helper()
	redis = redisBackend(b, testserver.Redis(b))
	var rows []keys
	for i := range devices {
		id, site := fmt.Sprint("p", i), fmt.Sprint("site ", i%10)
		redis.put(b, id, site)
		rows = append(rows, keys{"id": id, "site": site})
	}
	return redis, keys{"name": "d", "rows": rows}
}

// BenchmarkRoundTrips counts them on the wire, for a batch of 1,000 rows with 1,000 keys and no cache.
func BenchmarkRoundTrips(b *testing.B) {
	redis, _ := thousandDevices(b)
	relay := testserver.NewRelay(b, redis.server.Address)
	chain := testchain.Start(b, transform("SELECT s.id, d.site FROM flow s JOIN d ON s.id = d.id", with(redis.table, "url", "redis://"+relay.Address), "mode", "batch"))
	message := readings(1000, devices)
	require.Equal(b, "1000", chain.Send(message).Metadata["transformedCount"])
	before := relay.RoundTrips()
	for b.Loop() {
		chain.OnMsgAndWait(testchain.Message(message))
	}
	b.ReportMetric(float64(relay.RoundTrips()-before)/float64(b.N), "trips/batch")
}

// BenchmarkCachedAgainstInline runs the two in turn, so that both meet the same machine, and compares the quickest turn of each.
func BenchmarkCachedAgainstInline(b *testing.B) {
	redis, inline := thousandDevices(b)
	const sql = "SELECT s.id, celsius, d.site FROM stream s JOIN d ON s.id = d.id"
	for _, c := range []struct {
		name, message  string
		rows, messages int
	}{
		{"one-row", `{"id":"p1","ts":1700000000000,"celsius":21.5,"state":"running"}`, 1, 100},
		{"1000-rows-of-10-keys", readings(1000, 10), 1000, 2},
		{"1000-rows-of-1000-keys", readings(1000, devices), 1000, 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			chains := []*testchain.Chain{testchain.Start(b, transform(sql, inline)), testchain.Start(b, transform(sql, with(redis.table, "cacheTtl", "1h")))}
			want := chains[0].Send(c.message)
			require.Equal(b, types.Success, want.Relation)
			require.Equal(b, want, chains[1].Send(c.message))
			quickest := []time.Duration{time.Hour, time.Hour}
			for b.Loop() {
				for i, chain := range chains {
					began := time.Now()
					for range c.messages {
						chain.OnMsgAndWait(testchain.Message(c.message))
					}
					quickest[i] = min(quickest[i], time.Since(began))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(quickest[0])/float64(c.rows*c.messages), "inline-ns/row")
			b.ReportMetric(float64(quickest[1])/float64(c.rows*c.messages), "cached-ns/row")
			b.ReportMetric(float64(quickest[1])/float64(quickest[0]), "cached/inline")
		})
	}
}
