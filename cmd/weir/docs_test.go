package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/streamvideo"
)

const projectRoot = "../.."

// block is a piece of code on a page of the manual. An indented one has no language.
type block struct {
	place, language, text string
}

var blockPattern = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$|^\n((?:    [^\n]*\n)+)")

// manualPages returns the text of each page, by its path from the project's root.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	project, pages := os.DirFS(projectRoot), map[string]string{}
	for _, pattern := range []string{"README*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "examples/*/*.md"} {
		paths, err := fs.Glob(project, pattern)
		require.NoError(t, err)
		for _, path := range paths {
			pages[path] = readFile(t, filepath.Join(projectRoot, path))
		}
	}
	require.Contains(t, pages, "docs/cookbook.md")
	return pages
}

func manualBlocks(t *testing.T) (blocks []block) {
	t.Helper()
	pages := manualPages(t)
	for _, path := range slices.Sorted(maps.Keys(pages)) {
		page := pages[path]
		for _, at := range blockPattern.FindAllStringSubmatchIndex(page, -1) {
			group := func(name string) string { return string(blockPattern.ExpandString(nil, name, page, at)) }
			place := fmt.Sprintf("%s:%d", path, 1+strings.Count(page[:at[0]], "\n"))
			blocks = append(blocks, block{place, group("$1"), group("$2$3")})
		}
	}
	return blocks
}

// amongTheExamples moves to a directory that holds the files which the manual names.
func amongTheExamples(t *testing.T) {
	t.Helper()
	files := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(files, "examples"), os.DirFS(filepath.Join(projectRoot, "examples"))))
	require.NoError(t, os.CopyFS(files, os.DirFS(filepath.Join(projectRoot, "examples", "enrich"))))
	t.Chdir(files)
}

var (
	indentedQuery = regexp.MustCompile(`^\s+(SELECT|WITH) `)
	commandQuery  = regexp.MustCompile(`weir (?:query|explain) ([^"\n]*)"([^"]+)"`)
	moreTables    = regexp.MustCompile(`tables=(\S+)`)
)

// queries returns the SQL that a block is or, in a command line, holds.
func (b block) queries() (queries []block) {
	if strings.HasPrefix(b.language+" ", "sql ") || b.language == "" && indentedQuery.MatchString(b.text) {
		return []block{b}
	}
	for _, command := range commandQuery.FindAllStringSubmatch(b.text, -1) {
		queries = append(queries, block{b.place, command[1], command[2]})
	}
	return queries
}

// compile takes devices for a table, and any other name for a stream.
// A fence of "sql tables=a,b" has further tables, one of "sql batch" is a batch query, and one of "sql ekuiper" is in that dialect.
func (b block) compile(t *testing.T) *engine.Query {
	t.Helper()
	options := []engine.Option{engine.WithTable(engine.NewTable("devices"))}
	if names := moreTables.FindStringSubmatch(b.language); names != nil {
		for name := range strings.SplitSeq(names[1], ",") {
			options = append(options, engine.WithTable(engine.NewTable(name)))
		}
	}
	if strings.Contains(b.language, "batch") {
		options = append(options, engine.WithBatch())
	}
	if strings.Contains(b.language, "ekuiper") {
		options = append(options, engine.WithDialect(engine.DialectEKuiper))
	}
	query, err := engine.Compile(b.text, options...)
	require.NoError(t, err)
	return query
}

func TestTheManualsSQLRuns(t *testing.T) {
	count := 0
	for _, b := range manualBlocks(t) {
		for _, shown := range b.queries() {
			count++
			t.Run(b.place, func(t *testing.T) {
				query, steps := shown.compile(t), ""
				for _, stream := range query.Streams() {
					steps += "in " + stream + ` {"ts":"2025-03-03 08:00"}` + "\n"
				}
				assert.NotContains(t, replay(t, query, steps+"wait 1h\nflush\n"), "reject function")
			})
		}
	}
	assert.NotZero(t, count)
}

var (
	commandLine = regexp.MustCompile(`(?m)^[ $]*(?:go run \./cmd/|\./)?weir ((?:query|run|check|test|explain) (?:"[^"]*"|\\\n|[^"\n])*)`)
	commandWord = regexp.MustCompile(`"([^"]*)"|([^\s\\]+)`)
)

// commands returns the arguments of those of a block's commands that read the examples, and end without a signal.
func (b block) commands(t *testing.T) (commands [][]string) {
	t.Helper()
	for _, line := range commandLine.FindAllStringSubmatch(b.text, -1) {
		var args []string
		needsShell := false
		for _, word := range commandWord.FindAllStringSubmatch(line[1], -1) {
			needsShell = needsShell || strings.ContainsAny(word[2], "|<>&#$'")
			if !strings.Contains(word[2], "*") {
				args = append(args, word[1]+word[2])
				continue
			}
			paths, err := filepath.Glob(word[2])
			require.NoError(t, err)
			args = append(args, paths...)
		}
		if strings.Contains(line[1], "examples/") && !needsShell && (args[0] != "run" || slices.Contains(args, "--input")) {
			commands = append(commands, args)
		}
	}
	return commands
}

func TestTheManualsCommandsRun(t *testing.T) {
	blocks, count := manualBlocks(t), 0
	amongTheExamples(t)
	for _, b := range blocks {
		for _, args := range b.commands(t) {
			count++
			t.Run(b.place, func(t *testing.T) {
				got := weir(t, args...)
				assert.Equal(t, exitOK, got.code, got.stderr)
				assert.NotEmpty(t, got.stdout+got.stderr)
			})
		}
	}
	assert.NotZero(t, count)
}

var (
	link         = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)
	code         = regexp.MustCompile("`[^`\n]*`")
)

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manualPages(t)
	for from, page := range pages {
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(blockPattern.ReplaceAllString(page, ""), ""), -1) {
			to, anchor := path.Join(path.Dir(from), cmp.Or(found[1], path.Base(from))), found[2]
			_, err := os.Stat(filepath.Join(projectRoot, to))
			require.NoError(t, err, from)
			if anchor == "" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(pages[to], -1) {
				anchors = append(anchors, "#"+strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, anchor, "%s links to %s", from, to)
		}
	}
}

var ownImport = regexp.MustCompile(`"github\.com/weirsql/weir(/[^"]*)?"`)

func TestTheManualsImportsExist(t *testing.T) {
	for from, page := range manualPages(t) {
		for _, found := range ownImport.FindAllStringSubmatch(page, -1) {
			files, err := filepath.Glob(filepath.Join(projectRoot, found[1], "*.go"))
			require.NoError(t, err)
			assert.NotEmpty(t, files, "%s imports %s", from, found[0])
		}
	}
}

func TestTheManualsTranscriptsAreTrue(t *testing.T) {
	blocks, count := manualBlocks(t), 0
	for i, b := range blocks {
		if b.language != "transcript" {
			continue
		}
		count++
		t.Run(b.place, func(t *testing.T) {
			queries := blocks[i-1].queries()
			require.Len(t, queries, 1, "a transcript follows its query")
			assert.Equal(t, b.text, replay(t, queries[0].compile(t), b.text))
		})
	}
	assert.NotZero(t, count)
}

// replay takes the steps of a transcript, as docs/cookbook.md defines it, and returns the transcript of what happened.
func replay(t *testing.T, query *engine.Query, transcript string) string {
	t.Helper()
	var happened strings.Builder
	pipeline := query.Start(engine.Sink{
		Result: func(result engine.Result) { fmt.Fprintf(&happened, "out    %s\n", result) },
		Reject: func(rejection engine.Rejection) { fmt.Fprintf(&happened, "reject %s\n", rejection.Reason) },
	}, engine.Limits{})
	now := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	for line := range strings.Lines(transcript) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verb == "out" || verb == "reject" {
			continue
		}
		happened.WriteString(line)
		switch verb {
		case "in":
			stream, row, _ := strings.Cut(rest, "{")
			pipeline.Push(engine.Batch{Now: now, Rows: []engine.Row{{Stream: strings.TrimSpace(stream), JSON: []byte("{" + row)}}})
		case "wait":
			span, err := time.ParseDuration(strings.TrimSpace(rest))
			require.NoError(t, err)
			now = now.Add(span)
			pipeline.Advance(now)
		case "flush":
			pipeline.Flush(now)
		default:
			require.Fail(t, "unknown step", line)
		}
	}
	assert.Zero(t, pipeline.Stats().Invalid, "values of the wrong type")
	return happened.String()
}

type jsonObject = map[string]any

// chainsOf returns the chains that a JSON example can stand for, and none for one of data.
func chainsOf(example jsonObject) (chains []jsonObject) {
	chainOf := func(part jsonObject) jsonObject {
		part["id"] = cmp.Or(part["id"], "example")
		return jsonObject{"ruleChain": jsonObject{"id": "manual"}, "metadata": jsonObject{"nodes": []jsonObject{part}}}
	}
	switch kind, _ := example["type"].(string); {
	case example["ruleChain"] != nil:
		return []jsonObject{example}
	case strings.HasPrefix(kind, "endpoint/"):
		example["id"] = cmp.Or(example["id"], "example")
		return []jsonObject{{"ruleChain": jsonObject{"id": "manual", "root": true}, "metadata": jsonObject{
			"endpoints": []jsonObject{example}, "nodes": []jsonObject{{"id": "last", "type": "end"}},
		}}}
	case example["configuration"] != nil:
		return []jsonObject{chainOf(example)}
	case example["sql"] != nil:
		if example["sql"] == "…" {
			example["sql"] = "SELECT count(*) FROM stream"
		}
		for _, node := range []string{"x/streamTransform", "x/streamAggregator"} {
			chains = append(chains, chainOf(jsonObject{"type": node, "configuration": example}))
		}
	}
	return chains
}

var variablePattern = regexp.MustCompile(`\$\{global\.(\w+)\}`)

// provide gives an example what its reader would have: a value for each variable, and the programs that it runs.
func (b block) provide(t *testing.T) {
	t.Helper()
	for _, match := range variablePattern.FindAllStringSubmatch(b.text, -1) {
		t.Setenv(match[1], "value-for-the-manual")
	}
	if strings.Contains(b.text, streamvideo.Type) {
		testserver.FFmpeg(t)
	}
}

func TestTheManualsNodesAndChainsLoad(t *testing.T) {
	blocks, count := manualBlocks(t), 0
	amongTheExamples(t)
	for _, b := range blocks {
		if b.language != "json" {
			continue
		}
		t.Run(b.place, func(t *testing.T) {
			b.provide(t)
			var decoded any // of JSON Lines, the last
			for values := json.NewDecoder(strings.NewReader(b.text)); values.More(); {
				decoded = nil
				require.NoError(t, values.Decode(&decoded))
			}
			example, _ := decoded.(jsonObject)
			var faults []string
			for _, chain := range chainsOf(example) {
				source, err := json.Marshal(chain)
				require.NoError(t, err)
				got := weir(t, "check", writeFile(t, "chain.json", string(source)))
				if got.code == exitOK && !strings.Contains(got.stderr, "is ignored") {
					count++
					return
				}
				faults = append(faults, got.stderr)
			}
			assert.Empty(t, faults)
		})
	}
	assert.NotZero(t, count)
}
