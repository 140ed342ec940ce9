package ekuiper

import (
	"archive/zip"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSystemRoutes(t *testing.T) {
	t.Parallel()
	var stops atomic.Int32
	s := newSite(t, func(s *site) { s.options.Stop, s.options.Version = func() { stops.Add(1) }, "weir 1" })
	assert.Subset(t, s.get("/"), object{"version": "weir 1", "os": runtime.GOOS})
	s.refuses("HEAD /stop", nil, http.StatusMethodNotAllowed, "")
	s.do("POST /stop")
	s.do("POST /data/import?stop=1", object{"content": `{"streams": {}}`})
	assert.EqualValues(t, 2, stops.Load())

	assert.JSONEq(t, `[{"code":201,"response":"Stream demo is created."},{"code":404,"response":"404 page not found\n"}]`, s.do("POST /batch/req",
		[]object{{"method": "POST", "path": "/streams", "body": textOf(object{"sql": pushed("demo")})}, {"method": "GET", "path": "/nowhere"}}))
	s.do("POST /rules", s.rule("r", `SELECT hour(cast(ms, "datetime")) AS h FROM demo`))
	for zone, hour := range map[string]string{"UTC": `{"h":0}`, "Asia/Tokyo": `{"h":9}`} {
		s.do("PATCH /configs", object{"timezone": zone})
		s.push("demo", `{"ms":0}`)
		s.expect("r", hour)
	}
	s.refuses("PATCH /configs", object{"timezone": "Nowhere"}, http.StatusBadRequest, "Invalid TZ")

	s.refuses("GET /metrics/dump", nil, http.StatusBadRequest, "not enabled")
	s.do("PATCH /configs", object{"debug": true, "fileLog": true, "consoleLog": false, "metricsDumpConfig": object{"enable": true}})
	assert.Equal(t, "enabled", s.do("GET /metrics/dump/check"))
	assert.Contains(t, s.read(s.data("log/stream.log")), "/metrics/dump/check")
	assert.NotContains(t, s.logged(), "/metrics/dump/check")
	dump := s.do("GET /metrics/dump")
	archive, err := zip.NewReader(strings.NewReader(dump), int64(len(dump)))
	require.NoError(t, err)
	page, err := fs.ReadFile(archive, archive.File[0].Name)
	require.NoError(t, err)
	assert.Contains(t, string(page), `chain="r"`)
}

func TestExtensionsAreRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for pattern := range extensionRoutes() {
		status, text := s.send(s.web.URL, strings.ReplaceAll(pattern, "{name}", "x"), `{"name":"x"}`)
		if status == http.StatusOK {
			assert.Regexp(t, `^GET [^{]+ (\[\]|\{\})$`, pattern+" "+text)
		} else {
			assert.Contains(t, text, "/udf/javascript", pattern)
		}
	}
}

func TestThePageHasEveryRoute(t *testing.T) {
	page, err := os.ReadFile("../docs/ekuiper-api.md")
	require.NoError(t, err)
	// A route is written as `GET, PUT /a/(b,c)`, for each method and each word between the parentheses.
	var documented []string
	for _, route := range regexp.MustCompile("`([A-Z, ]+) (/[^`(]*)(?:\\(([^)]+)\\)([^`]*))?`").FindAllStringSubmatch(strings.Split(string(page), "\n## ")[3], -1) {
		for method := range strings.SplitSeq(route[1], ", ") {
			for word := range strings.SplitSeq(route[3], ",") {
				documented = append(documented, method+" "+route[2]+word+route[4])
			}
		}
	}
	assert.ElementsMatch(t, sortedNames(new(Server).table()), documented)
	assert.Len(t, documented, 141)
}
