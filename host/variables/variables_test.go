package variables

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/secret"
)

func readText(t *testing.T, text string) (Environment, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "env")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return Read(path)
}

func TestAnEnvFileAsPeopleWriteIt(t *testing.T) {
	e, err := readText(t, "\ufeffA=first\r\n# note\r\n; note\r\n\r\n  export B = two words  # note\r\n"+
		`C=pa$SWORD#1\n`+"\n"+`D='c:\dir\' # note`+"\n"+`E="say \"${x}\"\n\\ \d"`+"\nF=\"two\r\nlines\"\n\ufeffG=\nexport=a=b\nA=last")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"A": "last", "B": "two words", "C": `pa$SWORD#1\n`, "D": `c:\dir\`, "E": "say \"${x}\"\n\\ \\d", "F": "two\nlines", "G": "", "export": "a=b",
	}, e.fromFile)

	e, err = readText(t, "\xff\xfeA\x00=\x001\x00") // as PowerShell writes it
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"A": "1"}, e.fromFile)
}

func TestABadEnvFileIsNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\n\nhunter2\n":    "line 3: expected NAME=value",
		"A=1\nB=\"hunter2\n":  "line 2: the value has no closing quote",
		"A='hunter2'hunter2'": "line 1: text follows",
		"A=hunter2\xe9":       "not UTF-8",
	} {
		_, err := readText(t, text)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzEnvFile(f *testing.F) {
	f.Add("export A=\"b\\\"\" # c\nD='e'\nF=g")
	f.Fuzz(func(t *testing.T, text string) {
		values, err := parseEnvFile(text)
		assert.NotEqual(t, values == nil, err == nil)
	})
}

func TestTheFileComesBeforeTheEnvironment(t *testing.T) {
	t.Setenv("A", "outer")
	t.Setenv("B", "outer")
	got, errs := Environment{fromFile: map[string]string{"A": "file"}}.Expand("${global.A} ${ global.B } ${msg.x} ${vars.y} ${1}", Setting{})
	assert.Empty(t, errs)
	assert.Equal(t, "file outer ${msg.x} ${vars.y} ${1}", got)
}

func TestAValueStaysText(t *testing.T) {
	query := Setting{Key: "sql", Stored: true}
	for _, c := range []struct {
		setting           Setting
		text, value, want string
	}{
		{Setting{Key: "password"}, "${global.V}", "\"\\$1${x}\n", "\"\\$1${x}\n"},
		{Setting{Key: "url"}, "redis://me:${global.V}@host/0", "a/b@c :d", "redis://me:a%2Fb%40c%20:d@host/0"},
		{Setting{Key: "url"}, "http://${global.V}/a@b", "host:80", "http://host:80/a@b"},
		{Setting{Key: "url"}, "http://host/?a=1&key=${global.V}", "a+b&c=", "http://host/?a=1&key=a%2Bb%26c%3D"},
		{Setting{Key: "dsn"}, "me:${global.V}@tcp(host)/db", "a/b@c", "me:a/b@c@tcp(host)/db"},
		{Setting{Key: "dsn"}, "host=db password=${global.V} user=me", `a b'c\`, `host=db password=a\ b\'c\\ user=me`},
		{Setting{Key: "dsn"}, "password = 'x ${global.V}'", `it's`, `password = 'x it\'s'`},
		{Setting{Key: "dsn"}, "host=db ${global.V}", "user=me port=1", "host=db user=me port=1"},
		{Setting{Key: "dsn"}, "server=db;password=${global.V}", "a b", "server=db;password=a b"},
		{Setting{Key: "body"}, `{"k": "${global.V}"}`, "\"\n", `{"k": "\u0022\u000a"}`},
		{query, "SELECT 'a' -- it's\n, '${global.V}'", `O'B"\`, "SELECT 'a' -- it's\n, 'O''B\"\\'"},
		{query, "WHERE t > ${global.V}", "70", "WHERE t > 70"},
		{query, "${global.V}", "SELECT 'a'", "SELECT 'a'"},
	} {
		got, errs := Environment{fromFile: map[string]string{"V": c.value}}.Expand(c.text, c.setting)
		assert.Empty(t, errs, c.text)
		assert.Equal(t, c.want, got)
	}
}

func TestRefusals(t *testing.T) {
	e := Environment{fromFile: map[string]string{"WEIR_A": "a", "EMPTY": "", "TEMPLATE": "${vars.x}", "QUOTE": `a'\`, "API_TOKEN": "t0k3n"}}
	for _, c := range []struct {
		setting    Setting
		text, want string
	}{
		{Setting{}, "${global.NOWHERE_TO_BE_FOUND}", "has no value; set it"},
		{Setting{}, "${global.API_TOKN}", "did you mean API_TOKEN?"},
		{Setting{}, "${global.EMPTY}", "empty"},
		{Setting{}, "${global.WEIR_A}", "Weir's own"},
		{Setting{}, "${global[msg.name]}", "not of the form"},
		{Setting{}, "${global.QUOTE", "not of the form"},
		{Setting{Key: "jsScript"}, "// it's\nvar a = 'b', k = ${global.API_TOKEN};", "between quotes"},
		{Setting{Key: "body"}, `{"k": ${global.API_TOKEN}}`, "between quotes"},
		{Setting{Key: "topic"}, "${global.TEMPLATE}", "template"},
		{Setting{Key: "password"}, "${global.TEMPLATE}", "template"},
		{Setting{Key: "sql", Stored: true}, "SELECT ${global.QUOTE}", "single quotes"},
		{Setting{Key: "sql"}, "SELECT '${global.QUOTE}'", "backslash"},
		{Setting{Key: "sql", Stored: true}, "SELECT '${global.API_TOKEN}'", "stored"},
	} {
		got, errs := e.Expand(c.text, c.setting)
		assert.Equal(t, c.text, got)
		require.Len(t, errs, 1, c.text)
		assert.ErrorContains(t, errs[0], c.want)
	}
}

func TestAShortValueIsHiddenOnlyIfItIsACredential(t *testing.T) {
	e := Environment{fromFile: map[string]string{"LIMIT": "7171", "DB_PASS": "7272", "PIN": "7373"}}
	e.Expand("${global.LIMIT} ${global.DB_PASS}", Setting{})
	e.Expand("${global.PIN}", Setting{Key: "password"})
	assert.Equal(t, "7171 ${global.DB_PASS} ${global.PIN}", secret.Hide("7171 7272 7373"))
}

func TestAShortValueIsHiddenWhereAPasswordStands(t *testing.T) {
	e := Environment{fromFile: map[string]string{"U": "8181", "A": "8282", "PORT": "8383", "B": "8484"}}
	e.Expand("rtsp://${global.U}:${global.A}@camera:${global.PORT}/live?token=${global.B}", Setting{Key: "url"})
	assert.Equal(t, "8181 ${global.A} 8383 ${global.B}", secret.Hide("8181 8282 8383 8484"))
}

func TestASecretCanStandInAnyStringOfAScript(t *testing.T) {
	e := Environment{fromFile: map[string]string{"TOKEN": "t0k-3n", "PIN_SECRET": "9191"}}
	for _, script := range []string{`f("it's", 'a\'b ${global.TOKEN}')`, `f("Bearer ${global.TOKEN}")`, "f(`a\n${global.TOKEN}`)", "f(${global.PIN_SECRET})"} {
		_, errs := e.Expand(script, Setting{Key: "jsScript"})
		assert.Empty(t, errs, script)
	}
}

func TestPostgreSQLsDriverReadsAPasswordAsItWasGiven(t *testing.T) {
	const password = " it's a\\b=c\u00a0\"d\" "
	e := Environment{fromFile: map[string]string{"V": password}}
	for _, text := range []string{"host=db password=${global.V} user=me", "password='${global.V}' user=me", "postgres://me:${global.V}@db/plant"} {
		dsn, errs := e.Expand(text, Setting{Key: "dsn"})
		require.Empty(t, errs)
		config, err := pq.NewConfig(dsn)
		require.NoError(t, err)
		assert.Equal(t, password, config.Password)
		assert.Equal(t, "me", config.User)
	}
}
