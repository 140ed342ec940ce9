package action

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/testchain"
)

// receiver is an HTTP server that keeps its requests.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

// newReceiver takes the answer to each request, or nil for an empty 200.
func newReceiver(t *testing.T, answer http.HandlerFunc) *receiver {
	t.Helper()
	r := new(receiver)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests, r.bodies = append(r.requests, request), append(r.bodies, string(body))
		if answer != nil {
			answer(w, request)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) got() ([]*http.Request, []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests, r.bodies
}

func (r *receiver) post(more string) string {
	return strings.TrimSuffix(fmt.Sprintf(`"url":%q,"method":"post",%s`, r.URL, more), ",")
}

func TestTheCommonPropertiesGiveEKuipersBodies(t *testing.T) {
	const text, single = `"bodyType":"text",`, `"sendSingle":true,`
	lone, window := `{"b":1.50,"a":"x<y","n":{"z":1,"y":[1,2]}}`, `[{"b":2,"a":"p","l":[{"k":1},{"k":2}]},{}]`
	for properties, want := range map[string][]string{
		``: {`[{"a":"x\u003cy","b":1.5,"n":{"y":[1,2],"z":1}}]`, `[{"a":"p","b":2,"l":[{"k":1},{"k":2}]},{}]`},

		single + `"excludeFields":["a","n","l"]`:                    {`{"b":1.5}`, `{"b":2}`, `{}`},
		single + `"excludeFields":["a","n","l"],"omitIfEmpty":true`: {`{"b":1.5}`, `{"b":2}`},
		`"fields":["q","b"]`:                                        {`[{"b":1.5,"q":null}]`, `[{"b":2,"q":null},{"b":null,"q":null}]`},
		`"dataField":"n"`:                                           {`{"y":[1,2],"z":1}`},
		single + `"dataField":"l"`:                                  {`[{"k":1},{"k":2}]`},

		`"dataTemplate":"{{len .}} {{index . 0 \"a\"}} ${global.x} ${msg.a}"`:     {`1 x<y ${global.x} ${msg.a}`, `2 p ${global.x} ${msg.a}`},
		single + `"dataTemplate":"{{.b}} {{prop \"site\"}}"`:                      {`1.5 north`, `2 north`, `<no value> north`},
		`"dataTemplate":"{\"d\":{{json .}}}","dataField":"d","fields":["b"]`:      {`[{"b":1.5}]`, `[{"b":2},{"b":null}]`},
		`"batchSize":2,"fields":["b"]`:                                            {`[[{"b":1.5}],[{"b":2},{"b":null}]]`},
		single + `"batchSize":1,"fields":["b"]`:                                   {`[{"b":1.5}]`, `[{"b":2},{"b":null}]`},
		single + `"lingerInterval":"1h","dataTemplate":"{{json .b}}"`:             {`[1.5,2,null]`},
		text + `"format":"delimited","hasHeader":true,"delimiter":"\t"`:           {"a\tb\tn\nx<y\t1.5\tmap[y:[1 2] z:1]", "a\tb\tl\np\t2\t[map[k:1] map[k:2]]\n\t\t"},
		text + single + `"format":"delimited","fields":["b","a"],"delimiter":"<"`: {`1.5<"x<y"`, `2<p`, `<`},
		text + single + `"format":"delimited","fields":["b","a"],"batchSize":2`:   {"a,b\nx<y,1.5\np,2\n,"},
		single + `"bodyType":"form","format":"urlencoded","excludeFields":["n"]`:  {`a=x%3Cy&b=1.5`, `a=p&b=2&l=map%5Bk%3A1%5D&l=map%5Bk%3A2%5D`, ``},
		text + single + `"format":"binary","dataTemplate":"{\"self\":\"AAE=\"}"`:  {"\x00\x01", "\x00\x01", "\x00\x01"},
		text + single + `"format":"protobuf","schemaId":"plant.Reading"`:          {"\x0a\x03x<y", "\x0a\x01p", ""},
	} {
		t.Run("", func(t *testing.T) {
			r, data := newReceiver(t, nil), t.TempDir()
			require.NoError(t, os.MkdirAll(filepath.Join(data, props.Schemas), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(data, props.Schemas, "plant.proto"), []byte(`syntax = "proto3"; message Reading { string a = 1; }`), 0o600))
			place := Place{
				Data: props.Folder(data), Environment: []string{"KUIPER_PROPS_SITE=north"},
				Catalog: &catalog.Catalog{Schemas: map[string]catalog.Schema{"plant": {}}},
			}
			c := run(t, "rest", r.post(properties), place, lone, window)
			_, bodies := r.got()
			assert.Equal(t, want, bodies, properties)
			assert.Empty(t, deadLetters(t, c))
		})
	}
}

func TestRowsThatAreResultsOfTheirOwnStayApart(t *testing.T) {
	for properties, want := range map[string][]string{
		``: {`[{"v":1}]`, `[{"v":2}]`, `[{"v":3}]`},
		`"batchSize":2,"dataTemplate":"{{len .}}"`: {`[1,1]`, `[1]`},
	} {
		r := newReceiver(t, nil)
		run(t, "rest", r.post(properties), Place{RowsApart: true}, `[{"v":1},{"v":2},{"v":3}]`)
		_, bodies := r.got()
		assert.Equal(t, want, bodies)
	}
}

func TestARowThatCannotBeShapedIsADeadLetterAsItCame(t *testing.T) {
	r := newReceiver(t, nil)
	c := run(t, "rest", r.post(`"sendSingle":true,"dataTemplate":"{{lt .v 2}}"`), Place{SendsErrors: true}, `[{"v":1},{"v":"x"},{"v":3}]`, `{"error":"e"}`)
	_, bodies := r.got()
	assert.Equal(t, []string{"true", "false", `{"error":"e"}`}, bodies)
	assert.Regexp(t, `^\[{"v":"x"}\] .*incompatible types`, deadLetters(t, c))
	figures := weir.Sinks(c)[0]
	assert.Equal(t, []int64{3, 1}, []int64{figures.Written, figures.Refused})
}

func TestRestSendsEachKindOfRequest(t *testing.T) {
	for properties, want := range map[string]string{
		``:                                  `GET  `,
		`,"method":"delete"`:                `DELETE application/json [{"a":1}]`,
		`,"bodyType":"xml"`:                 `GET application/xml [{"a":1}]`,
		`,"method":"PUT","bodyType":"none"`: `PUT  `,
		`,"method":"POST","headers":{"content-type":"a/b"}`: `POST a/b [{"a":1}]`,
	} {
		r := newReceiver(t, nil)
		run(t, "rest", fmt.Sprintf(`"url":%q%s`, r.URL, properties), Place{}, `{"a":1}`)
		requests, bodies := r.got()
		require.Len(t, requests, 1)
		assert.Equal(t, want, requests[0].Method+" "+requests[0].Header.Get("Content-Type")+" "+bodies[0])
	}
}

func TestRestSendsAFormAndACompressedBody(t *testing.T) {
	r := newReceiver(t, func(_ http.ResponseWriter, request *http.Request) {
		var content io.Reader
		var err error
		if request.Header.Get("Content-Encoding") == "gzip" {
			content, err = gzip.NewReader(request.Body)
		} else {
			content, _, err = request.FormFile("upload")
			assert.Equal(t, "1", request.FormValue("id"))
		}
		if assert.NoError(t, err) {
			text, _ := io.ReadAll(content)
			assert.Equal(t, `{"a":1}`, string(text))
		}
	})
	run(t, "rest", r.post(`"sendSingle":true,"bodyType":"formdata","fileFieldName":"upload","formData":{"id":"{{.a}}"}`), Place{}, `{"a":1}`)
	run(t, "rest", r.post(`"sendSingle":true,"compression":"gzip"`), Place{}, `{"a":1}`)
	requests, _ := r.got()
	assert.Len(t, requests, 2)
}

func TestARowsTextStaysInItsPlaceInARequest(t *testing.T) {
	r := newReceiver(t, nil)
	c := run(t, "rest", fmt.Sprintf(`"url":"%s/v1/{{.p}}?q={{.q}}&u={{urlquery .q}}","headers":{"Tag":"{{.h}}"},"sendSingle":true`, r.URL), Place{},
		`{"p":"a/b c?d#e","q":"x&y=z","h":"h1"}`, `{"p":"a/../../b","q":"","h":""}`, `{"p":"a","q":"","h":"x\r\nOther: y"}`)
	requests, _ := r.got()
	require.Len(t, requests, 1)
	assert.Equal(t, "/v1/a/b%20c%3Fd%23e?q=x%26y%3Dz&u=x%26y%3Dz h1", requests[0].RequestURI+" "+requests[0].Header.Get("Tag"))
	assert.Regexp(t, "cannot be a part of a URL's path\n.*HTTP does not allow", deadLetters(t, c))

	// These chains are refused as they load, so nothing is dialled.
	for url, want := range map[string]string{"http://127.0.0.1{{.a}}/": "cannot choose the server", "http://169.254.0.9/": "link-local"} {
		_, err := testchain.Load(t, testchain.DSL(t, nodeOf(t, "rest", fmt.Sprintf(`"url":%q`, url), Place{})), nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestRestLogsAnAnswerAndObeysItsCode(t *testing.T) {
	r := newReceiver(t, func(w http.ResponseWriter, request *http.Request) { _, _ = io.Copy(w, request.Body) })
	c := run(t, "rest", r.post(`"sendSingle":true,"debugResp":true,"responseType":"body"`), Place{}, `{"code":200}`, `{"code":422}`)
	assert.Contains(t, c.Log(), `the answer is HTTP 200: "{\"code\":200}"`)
	assert.Regexp(t, `^{"code":422} .*HTTP 422`, deadLetters(t, c))
}

func TestRestLogsInAndRenewsATokenThatIsRefused(t *testing.T) {
	logins := 0
	r := newReceiver(t, func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/token" {
			logins++
			fmt.Fprintf(w, `{"access_token":"t%d"}`, logins)
		} else if request.Header.Get("Authorization") == "Bearer t1 2" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	run(t, "rest", r.post(fmt.Sprintf(`"sendSingle":true,"headers":{"Authorization":"Bearer {{.access_token}} {{.a}}"},
		"oAuth":{"access":{"url":"%s/token","body":"me","expire":"3600"}}`, r.URL)), Place{}, `{"a":1,"access_token":"mine"}`, `{"a":2}`)
	requests, bodies := r.got()
	var got []string
	for i, request := range requests {
		got = append(got, cmp.Or(request.Header.Get("Authorization"), bodies[i]))
	}
	assert.Equal(t, []string{"me", "Bearer t1 1", "Bearer t1 2", "me", "Bearer t2 2"}, got)
}

func TestInfluxGetsAPointForEachRow(t *testing.T) {
	const point = `"measurement":"m","tags":{"site":"north","id":"{{.id}}"},"tsFieldName":"ts","precision":"s"`
	for properties, want := range map[string]string{
		`influx2 "org":"o","bucket":"b c","token":"t"`: "/api/v2/write?bucket=b+c&org=o&precision=s Token t\n" +
			`m,id=p\ 1,site=north id="p 1",n=2i,ts=17,v=3 17` + "\n" + `m,id=p2,site=north id="p2",n=1i,ts=18 18` + "\n",
		`influx2 "org":"o","bucket":"b","useLineProtocol":true,"fields":["n"]`: "/api/v2/write?bucket=b&org=o&precision=s \n" +
			`m,id=p\ 1,site=north n=2 17` + "\n" + "m,id=p2,site=north n=1 18\n",
		`influx "database":"d","username":"u","password":"p","fields":["n"]`: "/write?db=d&precision=s Basic dTpw\n" +
			`m,id=p\ 1,site=north n=2i 17` + "\n" + "m,id=p2,site=north n=1i 18\n",
	} {
		r := newReceiver(t, nil)
		sinkType, own, _ := strings.Cut(properties, " ")
		run(t, sinkType, fmt.Sprintf(`"addr":%q,%s,%s`, r.URL, point, own), Place{Integers: []string{"n"}}, `[{"id":"p 1","v":3,"n":2,"ts":17},{"id":"p2","n":1,"ts":18}]`)
		requests, bodies := r.got()
		require.Len(t, requests, 1)
		assert.Equal(t, want, requests[0].RequestURI+" "+requests[0].Header.Get("Authorization")+"\n"+bodies[0])
	}
}
