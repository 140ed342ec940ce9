package streamfile

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestEveryLayoutGivesTheSameRows(t *testing.T) {
	want := []string{`{"id":"a","t":1.5}`, `{"id":"b","t":2}`}
	for name, file := range map[string]struct {
		text string
		keys keys
	}{
		"lines.jsonl":     {text: want[0] + "\n\n" + want[1]},
		"array.json":      {text: "[" + want[0] + "," + want[1] + "]"},
		"plain.csv":       {text: "id,t\na,1.5\nb,2"},
		"saved.csv":       {text: "\ufeffPlant 1\r\n\r\nid; t\r\na;1,5\r\n;\r\nb;2\r\n"},
		"packed.tsv.gz":   {text: gzipped("id\tt\na\t1.5\nb\t2\n")},
		"no-extension":    {text: "id,t\na,1.5\nb,2\n"},
		"no-header.txt":   {"a|1,5\nb|2\n", keys{"fields": []string{"id", "t"}, "delimiter": "|", "decimal": "comma"}},
		"two-headers.csv": {"x,y\nid,t\na,1.5\nb,2\n", keys{"headerLine": 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.write(name, file.text)
			chain := s.once(name, file.keys)
			require.Equal(t, want, data(chain), chain.Log())
			assert.Equal(t, sourcetest.Message{Type: name, Data: want[0], DataType: "JSON", Metadata: map[string]string{"topic": name}}, chain.Taken()[0])
			assert.Empty(t, chain.Failures())
		})
	}
}

func TestLinesGoOnAsText(t *testing.T) {
	s := newSite(t)
	s.write("app.log", "up, at 8\r\n\n{broken\n")
	chain := s.once("app.log", keys{"format": "lines"})
	require.Equal(t, []string{"up, at 8", "{broken"}, data(chain))
	assert.EqualValues(t, "TEXT", chain.Taken()[0].DataType)
}

func TestAFolderIsReadInOrder(t *testing.T) {
	s := newSite(t)
	s.write("app.log.2.gz", gzipped(lines(1, 1)))
	s.write("app.log.1", lines(2, 2))
	s.write("app.log", lines(3, 3))
	s.write("part-2.csv", "n\n4\n")
	s.write("part-10.jsonl", lines(5, 3000))
	for _, unfinished := range []string{".hidden", "part-3.csv.tmp", "part-2.csv~", "~$part-2.csv"} {
		s.write(unfinished, lines(0, 0))
	}
	require.NoError(t, os.Mkdir(s.path("below"), 0o700))
	s.write("below/part-4.jsonl", lines(0, 0))

	assert.Equal(t, rows(1, 3000), data(s.once("")))
	assert.Equal(t, rows(4, 4), data(s.once("*.csv", keys{"stateDir": ""})))
	assert.Contains(t, s.once("*.tsv", keys{"stateDir": ""}).Log(), "has no files to read")
}

func TestABadRowSpoilsNoOther(t *testing.T) {
	s := newSite(t)
	s.write("a.jsonl", lines(1, 1)+"{\"n\":}\nnonsense\n{\"n\":\"\xff\"}\n"+lines(2, 2))
	s.write("b.xlsx", "PK\x03\x04 and more")
	s.write("c.csv", "n\n3\n")
	chain := s.start("")
	figures := chain.AwaitSource(sourcetest.Finished)

	assert.Equal(t, rows(1, 3), data(chain))
	assert.Equal(t, []string{`{"n":}`, "nonsense", "{\"n\":\"\xff\"}", ""}, sourcetest.Data(chain.Failures()))
	assert.Equal(t, map[engine.Reason]int64{engine.ReasonMalformed: 4}, figures.Rejected)
	assert.EqualValues(t, 7, figures.Taken)
	assert.Contains(t, chain.Log(), "a.jsonl: line 2")
}

func TestAnOversizedRowLeavesByFailure(t *testing.T) {
	s := newSite(t)
	s.write("a", "first\n"+strings.Repeat("x", rowfile.MaxRowBytes+1)+"\nlast\n")
	chain := s.once("a", keys{"format": "lines"})
	assert.Equal(t, []string{"first", "last"}, data(chain))
	require.Len(t, chain.Failures(), 1)
	assert.EqualValues(t, engine.ReasonTooLarge, chain.Failures()[0].Metadata["reason"])
}

func TestAMissingFileIsWaitedFor(t *testing.T) {
	s := newSite(t)
	chain := s.start("late.jsonl")
	chain.AwaitLog("late.jsonl: no such file")
	require.Error(t, chain.Source().Fault)
	s.write("whole", lines(1, 2))
	s.rename("whole", "late.jsonl")
	s.expect(chain, 1, 2)
	assert.NoError(t, chain.AwaitSource(sourcetest.Finished).Fault)
}

func TestTheHostConfinesThePath(t *testing.T) {
	s, outside := newSite(t), t.TempDir()
	load := func(config keys) (*sourcetest.Chain, error) {
		return sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: config, Properties: map[string]string{"workDir": s.dir}})
	}
	for _, config := range []keys{{"path": outside}, {"path": "../*"}, {"path": "a", "stateDir": outside}} {
		_, err := load(config)
		require.ErrorContains(t, err, "outside the host's workDir")
	}

	require.NoError(t, os.WriteFile(outside+"/other", []byte(lines(0, 0)), 0o600))
	require.NoError(t, os.Symlink(outside+"/other", s.path("a.jsonl")))
	s.write("b.jsonl", lines(1, 1))
	chain, err := load(keys{"path": "*.jsonl"})
	require.NoError(t, err)
	chain.AwaitLog("outside the host's workDir")
	s.expect(chain, 1, 1)
}

func TestRefusals(t *testing.T) {
	for want, config := range map[string]keys{
		"path is required":                 {"path": ""},
		"only its last part":               {"path": "*/a.csv"},
		"syntax error in pattern":          {"path": "[*.csv"},
		"need follow":                      {"pollInterval": "1s"},
		"closeAfter is \"soon\"":           {"follow": true, "closeAfter": "soon"},
		"must be json, csv or lines":       {"format": "xml"},
		"are for csv":                      {"format": "json", "delimiter": ";"},
		"one ASCII character":              {"delimiter": "ab"},
		"give comma or point":              {"decimal": "dot"},
		"cannot go with headerLine":        {"fields": []string{"a"}, "headerLine": 1},
		"a name of its own":                {"fields": []string{"a", "a"}},
		"rate and speed must be":           {"rate": -1},
		"not both":                         {"rate": 1, "speed": 1},
		"speed needs timestamp":            {"speed": 1},
		"need speed":                       {"timestamp": "ts"},
		"timeFormat are read as in SQL":    {"speed": 1, "timestamp": "ts", "timeUnit": "fortnights"},
		"lines have no timestamp, so set ": {"speed": 1, "timestamp": "ts", "format": "lines"},
	} {
		if config["path"] == nil {
			config["path"] = "a.csv"
		}
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: config})
		assert.ErrorContains(t, err, want)
	}
}
