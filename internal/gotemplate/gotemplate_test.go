package gotemplate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const row = `{"name":"p<1","whole":27,"mean":36.25,"none":null,"at":{"y":2,"x":1},"values":[{"t":10.5},{"t":30}]}`

func run(text string) (string, error) {
	t, err := Parse("template", text, map[string]string{"site": "north"})
	if err != nil {
		return "", err
	}
	return t.Text(Decode([]byte(row)))
}

func TestATemplateReadsARow(t *testing.T) {
	for text, want := range map[string]string{
		``: ``,
		`{{.name}} {{.whole}} {{.mean}} {{.none}} {{.lacking}} {{.at}}`:                      `p<1 27 36.25 <no value> <no value> map[x:1 y:2]`,
		`{{json .at}} {{toJson .name}} {{base64 .mean}} {{base64 .at}}`:                      `{"x":1,"y":2} "p\u003c1" MzYuMjU= eyJ4IjoxLCJ5IjoyfQ==`,
		`{{lt .whole 30.0}} {{ge .mean 30}} {{eq .whole 1 27.0}} {{ne .lacking "a"}}`:        `true true true true`,
		`{{printf "%.2f %03d %v %s" .whole .whole .mean .name}}`:                             `27.00 027 36.25 p<1`,
		`{{$last := sub (len .values) 1}}{{range $i, $v := .values}}{{eq $i $last}} {{end}}`: `false true `,
		`{{range .values}}{{if le .t 25.0}}fine{{else}}{{break}}{{end}}{{end}}`:              `fine`,
		`{{prop "site"}} {{prop "other"}} {{ne (prop "snowflake") (prop "snowflake")}}`:      `north other true`,
		`{{define "x"}}<{{.x}}>{{end}}{{template "x" .at}} {{.name | upper | quote}}`:        `<1> "P<1"`,
		`{{.lacking | default "d"}} {{merge (dict "z" 3) .at | json}} {{seq 1 2 5}}`:         `d {"x":1,"y":2,"z":3} 1 3 5`,
	} {
		got, err := run(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got)
	}
}

func TestATemplateKeepsToItsLimits(t *testing.T) {
	for text, want := range map[string]string{
		`{{env "HOME"}}`:                `function "env" not defined`,
		`{{getHostByName "localhost"}}`: `function "getHostByName" not defined`,
		`{{_leave}}`:                    `function "_leave" not defined`,
		`{{lt .name 1}}`:                "incompatible types",
		strings.Repeat("x", 65<<10):     "over the limit of 64 KiB",

		`{{range 100}}{{repeat 1000000 "x"}}{{end}}`:                                          "output is over the limit",
		`{{range 1000000000000}}{{if 0}}{{"` + strings.Repeat("x", 999) + `"}}{{end}}{{end}}`: "too much work",
		`{{define "x"}}{{template "x"}}{{end}}{{template "x"}}`:                               "more than 100 deep",
		`{{repeat 100000000000 "x"}}`:                                                         "over the limit of 64 MiB",
		`{{until 100000000000}}`:                                                              "over the limit of 64 MiB",
		`{{printf (repeat 1000 "%[1]999999d") 1}}`:                                            "over the limit of 64 MiB",
		`{{$l := list (repeat 99999 "x")}}{{range 99}}{{$l = list $l $l}}{{end}}`:             "over the limit of 64 MiB",
		`{{$_ := set . "self" .}}`:                                                            "holds itself",
		`{{merge . (dict "self" .) (dict "self" .)}}`:                                         "holds itself",
	} {
		_, err := run(text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}

func TestOnlyWhatAnActionPrintsIsEscaped(t *testing.T) {
	parsed, err := Parse("url", `a/{{if .name}}<{{.name}}{{end}}/{{urlquery .name}}/z`, nil)
	require.NoError(t, err)
	text, err := parsed.Append([]byte("kept "), Decode([]byte(row)), func(before []byte, text string) string {
		return "(" + string(before) + "|" + text + ")"
	})
	require.NoError(t, err)
	assert.Equal(t, "kept a/<(a/<|p<1)/p%3C1/z", string(text))
	start, end, hasAction := parsed.Ends()
	assert.Equal(t, []any{"a/", "/z", true}, []any{start, end, hasAction})
}
