package action

import (
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/testchain"
)

var stamps = regexp.MustCompile(`\d{13}|\d{8}T[\d.]+Z`)

// filesIn returns the name of each file, with T for its stamp, and its content, unpacked.
func filesIn(t *testing.T, folder string) (files []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		var content io.Reader = file
		switch filepath.Ext(path) {
		case ".gz":
			content, err = gzip.NewReader(file)
		case ".zst":
			content, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
		}
		require.NoError(t, err)
		text, err := io.ReadAll(content)
		files = append(files, stamps.ReplaceAllString(strings.TrimPrefix(path, folder+"/"), "T")+" "+string(text))
		return err
	}))
	return files
}

func TestAFileIsWholeAfterEachResultAndGoesOnAfterARestart(t *testing.T) {
	const single, csv = `"sendSingle":true,`, `"fileType":"csv","format":"delimited","hasHeader":true,`
	for properties, want := range map[string][]string{
		`"path":"data/a"`:                                                              {`a [{"v":1}]` + "\n" + `[{"v":2},{"v":3},{"v":4}]` + "\n" + `[{"v":5}]`},
		single + `"path":"a","fileType":"json"`:                                        {`a [{"v":1},{"v":2},{"v":3},{"v":4},{"v":5}]`},
		single + `"path":"a.gz","fileType":"json","compression":"gzip"`:                {`a.gz [{"v":1},{"v":2},{"v":3},{"v":4},{"v":5}]`},
		csv + `"path":"a.zst","compression":"zstd"`:                                    {"a.zst v\n1\n2\n3\n4\n5"},
		single + `"path":"100%${a}","dataTemplate":"<{{.v}}>"`:                         {"100%${a} <1>\n<2>\n<3>\n<4>\n<5>"},
		single + csv + `"path":"{{mod .v 2}}/a.csv","fields":["w","v"]`:                {"0/a.csv w,v\n,2\n,4", "1/a.csv w,v\n,1\n,3\n,5"},
		single + csv + `"path":"a.csv","rollingCount":1`:                               {"a.T.csv v\n1", "a.T.csv v\n2", "a.T.csv v\n3", "a.csv v\n4\n5"},
		single + csv + `"path":"a.csv","rollingSize":5`:                                {"a.T.csv v\n1\n2", "a.T.csv v\n3\n4", "a.csv v\n5"},
		single + csv + `"path":"a.csv","rollingCount":3,"rollingNamePattern":"suffix"`: {"a-T.csv v\n1\n2\n3", "a-T.csv v\n4", "a-T.csv v\n5"},
		csv + `"path":"a.csv","rollingInterval":"1ns","rollingNamePattern":"prefix"`:   {"T-a.csv v\n1", "T-a.csv v\n2\n3\n4", "T-a.csv v\n5"},
	} {
		t.Run("", func(t *testing.T) {
			place := Place{Data: props.Folder(t.TempDir())}
			testchain.StopSoon(run(t, "file", properties, place, `{"v":1}`, `[{"v":2},{"v":3},{"v":4}]`))
			run(t, "file", properties, place, `{"v":5}`)
			assert.Equal(t, want, filesIn(t, string(place.Data)), properties)
		})
	}
}

func TestAFileOfAnotherLayoutIsSetAside(t *testing.T) {
	place := Place{Data: props.Folder(t.TempDir())}
	require.NoError(t, os.WriteFile(string(place.Data)+"/a", []byte("old"), 0o600))
	run(t, "file", `"path":"a","fileType":"json","sendSingle":true`, place, `{"v":1}`)
	assert.Equal(t, []string{`a [{"v":1}]`, "a.T old"}, filesIn(t, string(place.Data)))
}

func TestARowCannotLeaveTheFolderOfItsFile(t *testing.T) {
	place := Place{Data: props.Folder(t.TempDir())}
	c := run(t, "file", `"path":"out/{{.p}}","sendSingle":true,"format":"delimited"`, place, `[{"p":"/a/b"},{"p":"../c"},{"p":"=1"}]`, `{"p":"a"}`, `{"p":""}`)
	assert.Equal(t, []string{"out/=1 '=1", "out/a/b /a/b"}, filesIn(t, string(place.Data)))
	assert.Regexp(t, `^\[{"p":"../c"}\] .*must name a file.*\n{"p":"a"} .*directory\n{"p":""} `, deadLetters(t, c))
}
