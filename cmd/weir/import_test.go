package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
)

// anExport has a rule that joins two uploads, and calls a script.
const anExport = `
uploads:
  readings.json: {content: '[{"id": "a", "t": 20}, {"id": "a", "t": 31}]'}
  sites.json: {content: '[{"id": "a", "site": "${global.HOME}"}]'}
scripts:
  twice: {script: 'function twice(x) { return 2 * x }'}
sourceConfig:
  sources.file.default: {path: /kuiper/data/uploads}
streams:
  demo: {sql: 'CREATE STREAM demo () WITH (TYPE="file", DATASOURCE="readings.json", SHARED="true")'}
tables:
  sites: {sql: 'CREATE TABLE sites () WITH (DATASOURCE="sites.json")'}
rules:
  hot:
    sql: SELECT site, twice(t) AS twice FROM demo INNER JOIN sites ON demo.id = sites.id WHERE t > 30
    actions: [{file: {path: data/hot.jsonl}}]
`

func TestImportedChainsRun(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "rules")
	got := weir(t, "import", "ekuiper", writeFile(t, "export.yaml", anExport), folder)
	require.Equal(t, exitOK, got.code, got.stdout+got.stderr)
	assert.Contains(t, got.stdout, "1 rule carried over")
	chains := []string{filepath.Join(folder, "hot.json"), filepath.Join(folder, "stream--demo.json")}
	info, err := os.Stat(chains[0])
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	assert.Regexp(t, `"waitFor": \[\s*"hot"\s*\]`, readFile(t, chains[1]))
	checked := weir(t, append([]string{"check"}, chains...)...)
	assert.Equal(t, exitOK, checked.code)
	assert.Empty(t, checked.stderr)

	runUntil(t, chains, func() bool {
		written, _ := os.ReadFile(filepath.Join(folder, "ekuiper", "data", "hot.jsonl")) // it may not be there yet
		return strings.TrimSpace(string(written)) == `[{"site":"${global.HOME}","twice":62}]`
	})
}

// runUntil runs chains until a condition is met, and then stops them.
func runUntil(t *testing.T, chains []string, met func() bool) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	code := make(chan int)
	go func() {
		code <- execute(ctx, append([]string{"run", "--data", t.TempDir()}, chains...), strings.NewReader(""), io.Discard, io.Discard)
	}()
	testchain.Await(t, met)
	stop()
	assert.Equal(t, exitOK, <-code)
}

func TestImportOverwritesNothingUnasked(t *testing.T) {
	folder, export := t.TempDir(), writeFile(t, "export.yaml", anExport)
	chain := filepath.Join(folder, "hot.json")
	assert.Equal(t, exitOK, weir(t, "import", "ekuiper", export, folder, "--dry-run").code)
	assert.NoFileExists(t, chain)

	require.NoError(t, os.WriteFile(chain, []byte("mine"), 0o600))
	got := weir(t, "import", "ekuiper", export, folder)
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, chain)
	assert.Equal(t, "mine", readFile(t, chain))
	assert.NoDirExists(t, filepath.Join(folder, "ekuiper"))

	assert.Contains(t, weir(t, "import", "ekuiper", export, folder, "--force").stdout, "Replaced:\n  "+chain)
	assert.Equal(t, exitOK, weirWith(t, strings.NewReader(anExport), "import", "ekuiper", "-", folder).code, "the same files again")

	require.NoError(t, os.Rename(chain, filepath.Join(folder, "renamed.json")))
	assert.Contains(t, weir(t, "import", "ekuiper", export, folder, "--force").stderr, "renamed.json already has the chain hot")
}

func TestImportListsWhatItCouldNotCarryOver(t *testing.T) {
	folder := t.TempDir()
	got := weir(t, "import", "ekuiper", writeFile(t, "export.yaml", `
nativePlugins: {sinks_modbus: {}}
schema:
  protobuf_bad: {content: 'message {'}
streams:
  demo: {sql: 'CREATE STREAM demo () WITH (DATASOURCE="a", SHARED="true")'}
  proto: {sql: 'CREATE STREAM proto () WITH (DATASOURCE="a", FORMAT="protobuf", SCHEMAID="bad.A")'}
  absent: {sql: 'CREATE STREAM absent () WITH (TYPE="file", DATASOURCE="absent.json")'}
  typo: {sql: 'CREATE STREAM typo () WITH (EXTRA "{\"password\": \"hunter2\"}")'}
rules:
  nightly: {sql: SELECT * FROM demo, actions: [{nop: {}}], options: {cron: 0 0 * * *, duration: 1h}}
  drawn: {graph: {nodes: {}}}
  decodes: {sql: SELECT * FROM proto, actions: [{nop: {}}]}
  reads: {sql: SELECT * FROM absent, actions: [{nop: {}}]}
`), folder)
	assert.Equal(t, exitRejected, got.code)
	_, losses, _ := strings.Cut(got.stdout, "Not carried over:\n")
	for _, loss := range []string{
		"plugin sinks_modbus: Weir loads no plugins", "stream typo: line 1", "rule drawn: graph rules", "rule nightly: its schedule",
		"rule decodes: ", "rule reads: its chain is written, and needs a file that the export lacks: " + filepath.Join(folder, "ekuiper", "data", "absent.json"),
	} {
		assert.Contains(t, losses, loss)
	}
	assert.NotContains(t, got.stdout+got.stderr, "hunter2")
	assert.NoFileExists(t, filepath.Join(folder, "decodes.json"))
	assert.Contains(t, readFile(t, filepath.Join(folder, "nightly.json")), `"disabled": true`)
	assert.Contains(t, readFile(t, filepath.Join(folder, "stream--demo.json")), `"disabled": true`)
}
