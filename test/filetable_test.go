package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	northCSV = "id,site\n1,north\n"
	southCSV = "id,site\n1,south\n"
	north    = `{"site":"north"}`
	south    = `{"site":"south"}`
)

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loadFile(t *testing.T, path string, properties types.Properties) (*host, error) {
	t.Helper()
	return load(t, dsl(t, []node{withTable(keys{"source": "file", "path": path})}), func(config *types.Config) error {
		config.Properties = properties
		return nil
	})
}

func TestFileFormats(t *testing.T) {
	for name, text := range map[string]string{
		"m.csv": northCSV, "m.json": `[{"id":1,"site":"north"}]`, "m.jsonl": `{"id":2}` + "\n" + `{"id":1,"site":"north"}`, "m": northCSV,
	} {
		h, err := loadFile(t, write(t, filepath.Join(t.TempDir(), name), text), nil)
		require.NoError(t, err)
		assert.Equal(t, north, h.siteOf("1"), name)
	}
	misnamed := write(t, filepath.Join(t.TempDir(), "m.json"), "id,sight\n1,north\n")
	assert.Contains(t, start(t, []node{withTable(keys{"source": "file", "path": misnamed, "format": "csv"})}).log(), `no column "site"`)
}

func TestADoubtfulNumberInATableMattersOnlyIfItIsRead(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "m.csv"), "id;site;gain;range\n1;north;1,5;1.234\n")
	table := []keys{{"name": "m", "source": "file", "path": path}}
	_, err := load(t, dsl(t, []node{sqlNode(transform, "SELECT m.site FROM s JOIN m ON id = m.id", "tables", table)}))
	require.NoError(t, err)
	_, err = load(t, dsl(t, []node{sqlNode(transform, "SELECT * FROM s JOIN m ON id = m.id", "tables", table)}))
	require.ErrorContains(t, err, "thousands mark")
}

func TestKeysSettleWhatATableLeavesOpen(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "m.csv"), "id;site\n1;1,234\n")
	_, err := loadFile(t, path, nil)
	require.ErrorContains(t, err, "set decimal to comma or point")
	h := start(t, []node{withTable(keys{"source": "file", "path": path, "decimal": "comma"})})
	assert.Equal(t, `{"site":1.234}`, h.siteOf("1"))

	path = write(t, path, "id:site\nid:site\nid:site\n1:north\n")
	h = start(t, []node{withTable(keys{"source": "file", "path": path, "delimiter": ":", "headerLine": 3})})
	assert.Equal(t, north, h.siteOf("1"))
	assert.Empty(t, h.log())
}

func TestATableMayHaveNoRows(t *testing.T) {
	for name, text := range map[string]string{"m.csv": "id,site\n", "m.json": "[]"} {
		h, err := loadFile(t, write(t, filepath.Join(t.TempDir(), name), text), nil)
		require.NoError(t, err)
		assert.Empty(t, h.siteOf("1"))
	}
}

func TestAFileThatIsNoWholeTableIsRefused(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"m.json", `[{"id":1},`, "cut short"},
		{"m.json", `[{"id":1},7]`, "must be a JSON object"},
		{"m.jsonl", "{\"id\":1}\n{\"id\":x}\n", "line 2"},
		{"m.json", `{"data":[{"id":1}]}`, "no row has any of the fields"},
		{"m.csv", northCSV + "2,south\n3,east\n4\n", "line 5"},
		{"m.csv", "Service unavailable\n", "it has no rows"},
		{"m.csv", "\n", "it is empty"},
		{"m.csv", northCSV + strings.Repeat("1,north\n", 100), "larger than maxBytes"},
		{"m.json", "[" + strings.Repeat(" ", 1000) + "]", "larger than maxBytes"},
	} {
		path := write(t, filepath.Join(t.TempDir(), c.name), c.text)
		_, err := load(t, dsl(t, []node{withTable(keys{"source": "file", "path": path, "maxBytes": 1000})}))
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, path)
	}
	_, err := loadFile(t, t.TempDir(), nil)
	require.ErrorContains(t, err, "not a regular file")
	_, err = loadFile(t, filepath.Join(t.TempDir(), "absent.csv"), nil)
	require.ErrorContains(t, err, "absent.csv")
}

func TestARefreshThatFailsKeepsTheLastGoodCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := write(t, filepath.Join(t.TempDir(), "m.csv"), northCSV)
		h, err := loadFile(t, path, nil)
		require.NoError(t, err)
		assert.Equal(t, north, h.siteOf("1"))
		write(t, path, southCSV)
		pass(time.Hour - 1)
		assert.Equal(t, north, h.siteOf("1"))
		pass(1)
		assert.Equal(t, south, h.siteOf("1"))

		write(t, path, northCSV+"2,\"cut")
		pass(time.Hour + time.Minute)
		assert.Equal(t, south, h.siteOf("1"))
		assert.Contains(t, h.log(), `failed refreshes of table "m", which keeps its last good copy: 1 more, 2 in all`)
		write(t, path, northCSV)
		pass(time.Minute)
		assert.Equal(t, north, h.siteOf("1"))
	})
}

func TestRefreshingRunsFromFirstUseUntilStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := write(t, filepath.Join(t.TempDir(), "m.csv"), northCSV)
		h := start(t, []node{withTable(keys{"source": "file", "path": path, "refresh": "1m"})})
		require.NoError(t, os.Remove(path))
		pass(time.Hour)
		write(t, path, southCSV)
		h.siteOf("1")
		synctest.Wait()
		assert.Equal(t, south, h.siteOf("1"))
		h.stop()
		require.NoError(t, os.Remove(path))
		pass(time.Hour)
		assert.Empty(t, h.log())
	})
}

func TestFilesObeyTheHost(t *testing.T) {
	root := t.TempDir()
	at := func(path string) string { return root + "/" + path }
	write(t, at("data/m.csv"), northCSV)
	write(t, at("data-old/m.csv"), northCSV)
	require.NoError(t, os.Symlink(at("data-old/m.csv"), at("data/out.csv")))
	require.NoError(t, os.Symlink(at("data"), at("alias")))
	for _, c := range []struct{ path, allowList, workDir, refusal string }{
		{at("data/m.csv"), at("other") + ", " + at("data/"), "", ""},
		{at("data/m.csv"), at("data/*.csv"), "", ""},
		{at("data/m.csv"), at("da*"), "", ""},
		{at("data/m.csv"), at("alias/*.csv"), "", ""},
		{at("alias/m.csv"), at("data"), "", ""},
		{"m.csv", "", at("alias"), ""},
		{at("data/m.csv"), at("data/*.json"), "", "filePathWhitelist"},
		{at("data-old/m.csv"), at("data"), "", "filePathWhitelist"},
		{at("data-old/absent.csv"), at("data"), "", "filePathWhitelist"},
		{at("data/../data-old/m.csv"), at("data"), "", "filePathWhitelist"},
		{at("data/out.csv"), at("data"), "", "filePathWhitelist"},
		{"m.csv", at("data-old"), at("data"), "filePathWhitelist"},
		{"../data-old/m.csv", root, at("data"), "workDir"},
		{"out.csv", "", at("data"), "workDir"},
	} {
		h, err := loadFile(t, c.path, types.Properties{"filePathWhitelist": c.allowList, "workDir": c.workDir})
		if c.refusal != "" {
			require.ErrorContains(t, err, "outside the host's "+c.refusal, c)
			continue
		}
		require.NoError(t, err, c)
		assert.Equal(t, north, h.siteOf("1"))
	}
}

func TestTheAllowListIsCheckedAtEveryRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		allowed := t.TempDir()
		path := write(t, filepath.Join(allowed, "m.csv"), northCSV)
		h, err := loadFile(t, path, types.Properties{"filePathWhitelist": allowed})
		require.NoError(t, err)
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.Symlink(write(t, filepath.Join(t.TempDir(), "m.csv"), southCSV), path))
		h.siteOf("1")
		pass(time.Hour)
		assert.Equal(t, north, h.siteOf("1"))
		assert.Contains(t, h.log(), "outside the host's filePathWhitelist")
	})
}
