package ekuiper

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/host/server"
)

const (
	dumpInterval = 30 * time.Second
	// mostDumpBytes is how much the samples may take, compressed. The oldest make room.
	mostDumpBytes = 2 << 20
)

// dumps are samples of the metrics for Prometheus, which are kept in memory while they are enabled.
type dumps struct {
	mu        sync.Mutex
	isEnabled bool
	samples   []sample
	bytes     int
}

type sample struct {
	at      time.Time
	gzipped []byte
}

func (d *dumps) setEnabled(isEnabled bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.isEnabled = isEnabled
	if !isEnabled {
		d.samples, d.bytes = nil, 0
	}
}

func (d *dumps) sampleIfDue(pool types.RuleEnginePool, now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.isEnabled && (len(d.samples) == 0 || now.Sub(d.samples[len(d.samples)-1].at) >= dumpInterval) {
		d.sample(pool, now)
	}
}

func (d *dumps) sample(pool types.RuleEnginePool, now time.Time) {
	var page recorder
	var gzipped bytes.Buffer
	request, _ := http.NewRequest(http.MethodGet, "/metrics", nil) // which is valid
	server.Metrics(pool).ServeHTTP(&page, request)
	compressor := gzip.NewWriter(&gzipped)
	_, _ = page.WriteTo(compressor) // memory takes all
	_ = compressor.Close()
	for d.bytes += gzipped.Len(); d.bytes > mostDumpBytes && len(d.samples) > 0; d.samples = d.samples[1:] {
		d.bytes -= len(d.samples[0].gzipped)
	}
	d.samples = append(d.samples, sample{now, gzipped.Bytes()})
}

func (s *Server) checkDump(*http.Request) (answer.Answer, error) {
	s.dumps.mu.Lock()
	defer s.dumps.mu.Unlock()
	if s.dumps.isEnabled {
		return ok("enabled"), nil
	}
	return ok("disabled"), nil
}

// getDump gives a zip of the samples from startTime to endTime, which are in seconds. By default it is the last hour's.
func (s *Server) getDump(r *http.Request) (answer.Answer, error) {
	s.dumps.mu.Lock()
	defer s.dumps.mu.Unlock()
	if !s.dumps.isEnabled {
		return refuse(errors.New("metrics dump not enabled"))
	}
	now := s.registry.Now()
	s.dumps.sample(s.folder.Pool(), now)
	start, startErr := strconv.ParseInt(r.URL.Query().Get("startTime"), 10, 64)
	end, endErr := strconv.ParseInt(r.URL.Query().Get("endTime"), 10, 64)
	if startErr != nil || endErr != nil {
		start, end = now.Add(-time.Hour).Unix(), now.Unix()
	}
	var body bytes.Buffer
	var err error
	archive := zip.NewWriter(&body)
	for i, one := range s.dumps.samples {
		if one.at.Unix() >= start && one.at.Unix() <= end {
			err = cmp.Or(err, one.addTo(archive, fmt.Sprintf("metrics.%d-%d.log", one.at.Unix(), i)))
		}
	}
	err = errors.Join(err, archive.Close())
	a := answer.Attachment(body.Bytes())
	a.Header.Set("Content-Disposition", `attachment; filename="metrics.zip"`)
	return a, err
}

func (s sample) addTo(archive *zip.Writer, name string) error {
	text, err := gzip.NewReader(bytes.NewReader(s.gzipped))
	if err != nil {
		return err
	}
	file, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: s.at})
	if err == nil {
		_, err = io.Copy(file, text)
	}
	return err
}
