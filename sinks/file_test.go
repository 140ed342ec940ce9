package sinks

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testchain"
	"github.com/weirsql/weir/sinks/streamtofile"
)

func toFile(k keys) testchain.Node { return testchain.Node{Type: streamtofile.Type, Keys: k} }

func readFile(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	var in io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		in, err = gzip.NewReader(file)
		require.NoError(t, err)
	}
	content, err := io.ReadAll(in)
	require.NoError(t, err)
	return string(content)
}

// filesIn returns the content of each, by its path inside the folder.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = readFile(t, filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

func idsIn(t *testing.T, lines string) (ids []int) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var row struct{ ID int }
		require.NoError(t, json.Unmarshal([]byte(line), &row))
		ids = append(ids, row.ID)
	}
	return ids
}

func TestAFileGetsEachResultOnce(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	checkOnce(t, toFile(keys{"path": folder + "/rows.jsonl", "stateDir": t.TempDir()}),
		func() { require.NoError(t, os.WriteFile(folder, nil, 0o600)) },
		func() { require.NoError(t, os.Remove(folder)) },
		func() []int { return idsIn(t, readFile(t, folder+"/rows.jsonl")) })
}

func TestABatchThatACrashCutShortIsTakenBack(t *testing.T) {
	dir, state := t.TempDir(), t.TempDir()
	sink := toFile(keys{"path": dir + "/${msg.d}.jsonl", "stateDir": state})
	c := testchain.Start(t, sink)
	c.Send(`{"d":"a","n":1}`)
	c.Send(`[{"d":"a","n":2},{"d":"b","n":3}]`)
	testchain.StopSoon(c)

	// The second batch's entry loses its mark, and its last line its end.
	slots, err := filepath.Glob(state + "/*/*.sink/receipts-0")
	require.NoError(t, err)
	entry := []byte(readFile(t, slots[0]))
	entry[len("WEIRSNK")+1] = 0
	require.NoError(t, os.WriteFile(slots[0], entry, 0o600))
	require.NoError(t, os.Truncate(dir+"/b.jsonl", 5))

	testchain.Start(t, sink).Send(`{"d":"b","n":4}`)
	assert.Equal(t, map[string]string{"a.jsonl": `{"d":"a","n":1}` + "\n", "b.jsonl": `{"d":"b","n":4}` + "\n"}, filesIn(t, dir))
}

func TestARowsTextStaysInsideItsFolder(t *testing.T) {
	dir := t.TempDir()
	c := testchain.Start(t, passing, toFile(keys{"path": dir + "/out/${msg.site}/${msg.d.id}.jsonl"}))
	c.Send(`[{"site":"..","d":{"id":"../../x"}},{"site":"north"},{"site":"a\u0000","d":{"id":7}},{"site":"` + strings.Repeat("x", 300) + `","d":{"id":1}}]`)
	awaitDelivery(t, c)
	assert.Equal(t, map[string]string{
		"out/%2E./%2E.%2F..%2Fx.jsonl": `{"site":"..","d":{"id":"../../x"}}` + "\n",
		"out/a%00/7.jsonl":             `{"site":"a\u0000","d":{"id":7}}` + "\n",
	}, filesIn(t, dir))
	letters := deadLetters(t, c)
	require.Len(t, letters, 1)
	assert.Regexp(t, `^\[\{"site":"north"\},\{"site":"xx.*\] the row has no text, number or boolean for \$\{msg.d.id\} in path$`, letters[0])

	_, err := testchain.Load(t, testchain.DSL(t, toFile(keys{"path": dir + "/${msg.d}"})), map[string]string{"filePathWhitelist": dir + "/out"})
	require.ErrorContains(t, err, "filePathWhitelist")
}

func TestABatchMayHaveMoreFilesThanStayOpen(t *testing.T) {
	dir, want := t.TempDir(), map[string]string{}
	var rows []string
	for id := range 200 {
		rows, want[fmt.Sprint(id, ".csv")] = append(rows, fmt.Sprintf(`{"id":%d}`, id)), fmt.Sprintf("id\n%d\n%[1]d\n", id)
	}
	c := testchain.Start(t, toFile(keys{"path": dir + "/${msg.id}.csv"}))
	for range 2 {
		c.Send("[" + strings.Join(rows, ",") + "]")
	}
	assert.Equal(t, want, filesIn(t, dir))
}

func TestCSVGoesOnUnderItsHeaderAndRollsForANewColumn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/a.csv", []byte("d,v\nold,1"), 0o600))
		c := testchain.Start(t, toFile(keys{"path": dir + "/a.csv"}))
		c.Send(`[{"v":-2,"d":"=1+1"},{"d":"a,\"b\"","v":null}]`)
		c.Send(`{"d":"x","tags":[1]}`)
		assert.Equal(t, map[string]string{
			"a.20000101T000000.000000Z.csv": "d,v\nold,1\n'=1+1,-2\n\"a,\"\"b\"\"\",\n",
			"a.csv":                         "d,tags\nx,[1]\n",
		}, filesIn(t, dir))
	})
}

func TestARowOfSeveralLinesBecomesOneAndAMovedFileIsMadeAgain(t *testing.T) {
	dir := t.TempDir()
	c := testchain.Start(t, toFile(keys{"path": dir + "/a.jsonl"}))
	c.Send("{\r\n  \"a\": NaN\n}\n")
	require.NoError(t, os.Rename(dir+"/a.jsonl", dir+"/moved"))
	c.Send(`{"a":2}`)
	assert.Equal(t, map[string]string{"moved": `{"a":null}` + "\n", "a.jsonl": `{"a":2}` + "\n"}, filesIn(t, dir))
}

func TestFilesRollBySizeAndOnlySoManyAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(dir+"/a.old.jsonl", []byte("not ours"), 0o600))
		c := testchain.Start(t, toFile(keys{"path": dir + "/a.jsonl", "rollBytes": 18, "gzip": true, "keepFiles": 2}))
		for id := 1; id <= 7; id++ {
			sendIDs(c, id, id)
			<-time.After(time.Second)
		}
		synctest.Wait()
		assert.Equal(t, map[string]string{
			"a.20000101T000004.000000Z.jsonl.gz": "{\"id\":3}\n{\"id\":4}\n",
			"a.20000101T000006.000000Z.jsonl.gz": "{\"id\":5}\n{\"id\":6}\n",
			"a.jsonl":                            "{\"id\":7}\n",
			"a.old.jsonl":                        "not ours",
		}, filesIn(t, dir))
	})
}

func TestAFileWhoseTimeHasPassedIsCompressedWithNoFurtherRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, day := t.TempDir(), time.Now().Format(time.DateOnly)
		c := testchain.Start(t, toFile(keys{"path": dir + "/${msg.id}/%Y-%m-%d.jsonl", "gzip": true}))
		sendIDs(c, 1, 2)
		<-time.After(25 * time.Hour)
		sendIDs(c, 1, 1)
		synctest.Wait()
		assert.Equal(t, map[string]string{
			"1/" + day + ".jsonl.gz": "{\"id\":1}\n", "2/" + day + ".jsonl.gz": "{\"id\":2}\n",
			"1/" + time.Now().Format(time.DateOnly) + ".jsonl": "{\"id\":1}\n",
		}, filesIn(t, dir))
	})
}

func TestFilesRollAndExpireByTheTimeOfTheirLastRow(t *testing.T) {
	dir := t.TempDir()
	for name, age := range map[string]time.Duration{"a.jsonl": 2 * time.Hour, "a.20000101T000000.000000Z.jsonl": 50 * time.Hour} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("{}\n"), 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	c := testchain.Start(t, toFile(keys{"path": dir + "/a.jsonl", "rollEvery": "1h", "keepFor": "48h"}))
	sendIDs(c, 1, 1)
	testchain.Await(t, func() bool {
		_, err := os.Stat(dir + "/a.20000101T000000.000000Z.jsonl")
		return err != nil
	}, "the old file's removal")
	testchain.StopSoon(c)
	var contents []string
	for _, content := range filesIn(t, dir) {
		contents = append(contents, content)
	}
	assert.ElementsMatch(t, []string{"{}\n", "{\"id\":1}\n"}, contents)
}

func TestANameThatIsTakenIsItsRowsFault(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/README", nil, 0o600))
	c := testchain.Start(t, toFile(keys{"path": dir + "/${msg.d}/x.jsonl"}))
	assert.Equal(t, `[{"d":"README"}]`, c.Send(`[{"d":"README"},{"d":"a"}]`).Data)
	assert.FileExists(t, dir+"/a/x.jsonl")
}

func TestOnlyNamesThatThePathCanGiveAreTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, want := t.TempDir(), map[string]string{".backup/19990101": "{}", "a/48151623": "{}"}
		for name, content := range want {
			require.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
			require.NoError(t, os.WriteFile(dir+"/"+name, []byte(content), 0o600))
		}
		testchain.Start(t, toFile(keys{"path": dir + "/${msg.d}/%Y%m%d", "gzip": true})).Send(`{"d":"a"}`)
		testchain.Start(t, toFile(keys{"path": dir + "/live/${msg.d}", "gzip": true, "rollBytes": 99})).Send(`{"d":"a.20250301T080000.000000Z"}`)
		synctest.Wait()
		want["a/"+time.Now().Format("20060102")] = `{"d":"a"}` + "\n"
		want["live/a%2E20250301T080000%2E000000Z"] = `{"d":"a.20250301T080000.000000Z"}` + "\n"
		assert.Equal(t, want, filesIn(t, dir))
	})
}

func TestABodyOfBytesKeepsItsLastNewline(t *testing.T) {
	folder := t.TempDir()
	for name, test := range map[string]struct {
		keys keys
		want string
	}{
		"bytes": {keys{"format": "binary"}, "\x01\n\n"},
		"text":  {keys{"template": "{{.self}}\n"}, "AQo=\n"},
	} {
		path := filepath.Join(folder, name)
		test.keys["path"] = path
		testchain.Start(t, toFile(test.keys)).Send(`{"self":"AQo="}`)
		assert.Equal(t, test.want, readFile(t, path))
	}
}

func TestAnArrayThatRollsWithinABatchGetsEachRowOnce(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "out")
	node := toFile(keys{"path": folder + "/a.json", "stateDir": t.TempDir(), "framing": "array", "rollRows": 3, "stamp": "suffix", "dataTemplate": "{{.id}}"})
	takeAway := func() { require.NoError(t, os.WriteFile(folder, nil, 0o600)) }
	checkOnce(t, node, takeAway, func() { require.NoError(t, os.Remove(folder)) }, func() (ids []int) {
		paths, err := filepath.Glob(folder + "/a-*.json")
		require.NoError(t, err)
		for _, path := range paths {
			var some []int
			require.NoError(t, json.Unmarshal([]byte(readFile(t, path)), &some))
			assert.LessOrEqual(t, len(some), 3)
			ids = append(ids, some...)
		}
		return ids
	})
}
