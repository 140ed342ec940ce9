//go:build linux

package mqtt

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/internal/testserver"
)

const (
	faultDevices, faultRate = 10_000, 5000
	// These have no common factor, so kills, reloads and windows meet in every way.
	killEvery, editEvery = 17, 11
)

// windowSink keeps the last result for each device and window, as a table with that key would.
type windowSink struct {
	mu      sync.Mutex
	isAway  bool
	results map[[2]string]windowResult
	// repeats counts the rows that came again, and changed those that then differed.
	repeats, changed int
}

type windowResult struct{ Readings, Degrees, Turns int64 }

func (s *windowSink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var rows []struct {
		Device   string
		WindowID string `json:"window_id"`
		windowResult
	}
	err := json.NewDecoder(r.Body).Decode(&rows)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isAway || err != nil {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	for _, row := range rows {
		key := [2]string{row.Device, row.WindowID}
		if earlier, isRepeat := s.results[key]; isRepeat {
			s.repeats++
			if earlier != row.windowResult {
				s.changed++
			}
		}
		s.results[key] = row.windowResult
	}
	w.WriteHeader(http.StatusNoContent)
}

func (s *windowSink) setAway(isAway bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isAway = isAway
}

func (s *windowSink) total() (sum windowResult) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.results {
		sum = windowResult{sum.Readings + r.Readings, sum.Degrees + r.Degrees, sum.Turns + r.Turns}
	}
	return sum
}

// faultChain has default settings, but for one that each version changes.
func faultChain(broker, sink string, version int) object {
	chain := chainOf(ours, object{"server": broker}, []object{router("devices/+", "decode", false)},
		node("decode", "x/streamDecode", object{"format": "delimited", "fields": []string{"device", "ts", "celsius"}}),
		node("turns", "x/streamTransform", object{"sql": "SELECT device, ts, celsius, acc_count(celsius) OVER (PARTITION BY device) AS turn FROM stream"}),
		node("window", "x/streamAggregator", object{"queueSize": 10_000 + version, "sql": `SELECT device, count(*) AS readings, sum(celsius) AS degrees,
			sum(turn) AS turns FROM stream GROUP BY device, TumblingWindow('10s') WITH (TIMESTAMP = 'ts')`}),
		node("sink", "restApiCall", object{"restEndpointUrlPattern": sink, "requestMethod": "POST"}))
	chain["metadata"].(object)["connections"] = []object{
		{"fromId": "decode", "type": "Success", "toId": "turns"},
		{"fromId": "turns", "type": "Success", "toId": "window"},
		{"fromId": "window", "type": "stream_event", "toId": "sink"},
	}
	return chain
}

// BenchmarkSoakWithFaults kills and reloads a whole chain, whose sink is away for the middle half of the time.
// It fails if a process passes 128 MiB, or any row is lost or counted twice.
func BenchmarkSoakWithFaults(b *testing.B) {
	program, broker := buildWeir(b), testserver.MosquittoWith(b, "max_inflight_messages 1000", "max_queued_messages 1000000", "persistence false").Address
	sink := &windowSink{results: map[[2]string]windowResult{}}
	server := httptest.NewServer(sink)
	defer server.Close()
	weir := start(b, program, faultChain(broker, server.URL, 0), func([]byte) {}, "GOMEMLIMIT="+*soakLimit)

	publisher, seconds := testserver.NewPublisher(b, broker), int(soakLength.Seconds())
	send := func(number, celsius int) {
		const firstTime = 1735689600000
		device := fmt.Sprintf("dev-%05d", number%faultDevices)
		publisher.Add("devices/"+device, 1, fmt.Appendf(nil, "%s,%d,%d", device, firstTime+int64(number)*1000/faultRate, celsius))
	}
	var want windowResult
	var kills, reloads int
	var peak, backlog float64
	pace(publisher, faultRate, seconds*faultRate, func(number int) {
		if second := number / faultRate; number%faultRate == 0 && second > 0 {
			sink.setAway(second >= seconds/4 && second < seconds*3/4)
			if second%editEvery == 0 {
				reloads++
				weir.reload(faultChain(broker, server.URL, reloads))
			}
		}
		if number%(killEvery*faultRate) == killEvery*faultRate-1 {
			publisher.Flush()
			peak, backlog = max(peak, weir.memory("VmHWM")), max(backlog, weir.scrape().sum("weir_backlog_bytes", "")/mebibyte)
			kills++
			weir.killAndRestart()
		}
		celsius := 20 + number%50
		want = windowResult{want.Readings + 1, want.Degrees + int64(celsius), want.Turns + int64(number/faultDevices+1)}
		send(number, celsius)
	})
	send((seconds+60)*faultRate, 0) // which closes the last window
	publisher.Flush()
	testchain.Await(b, func() bool { return sink.total().Readings >= want.Readings }, "the last results: %v", weir)
	peak = max(peak, weir.memory("VmHWM"))
	weir.stop()

	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(want.Readings), "messages")
	b.ReportMetric(float64(kills), "kills")
	b.ReportMetric(float64(reloads), "reloads")
	b.ReportMetric(backlog, "backlog-MiB")
	b.ReportMetric(float64(sink.repeats), "repeated-results")
	b.ReportMetric(peak, "peak-MiB")
	assert.Less(b, peak, 128.0, "resident MiB")
	assert.Equal(b, want, sink.total())
	assert.Zero(b, sink.changed, "results that came again with other values")
	assert.NotContains(b, weir.String(), "rejected as")
	require.False(b, b.Failed(), "%v", weir)
}
