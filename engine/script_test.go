package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// The format of the scripts is in testdata/README.md.
func TestScripts(t *testing.T) {
	onOneGoroutine(t)
	files, err := filepath.Glob("../testdata/scripts/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		for _, s := range readScripts(t, file) {
			for _, mode := range []mode{straight, restoring, pausing, editing} {
				t.Run(filepath.Base(file)+"/"+s.title+"/"+string(mode), func(t *testing.T) {
					if mode != straight { // one way is enough for the race detector's checks of pointers
						onOneGoroutine(t)
					}
					s.play(t, mode)
				})
			}
		}
	}
}

type script struct {
	title string
	steps []step
}

type step struct {
	place, verb, text string
	want              []string
}

func readScripts(t *testing.T, file string) (scripts []*script) {
	t.Helper()
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	var s *script
	for i, line := range strings.Split(string(content), "\n") {
		switch verb, text, _ := strings.Cut(line, " "); {
		case line == "" || verb == "#":
		case verb == "==":
			s = &script{title: text}
			scripts = append(scripts, s)
		case verb == "":
			s.steps[len(s.steps)-1].text += "\n" + strings.TrimSpace(text)
		case verb[0] == '<' || verb[0] == '!':
			last := &s.steps[len(s.steps)-1]
			last.want = append(last.want, line)
		default:
			s.steps = append(s.steps, step{place: fmt.Sprintf("%s:%d", file, i+1), verb: verb, text: text})
		}
	}
	return scripts
}

func (s *script) play(t *testing.T, mode mode) {
	t.Helper()
	var limits engine.Limits
	var d *driver
	var options []engine.Option
	tables, given := map[string]*engine.Table{}, "{}"
	for _, step := range s.steps {
		switch step.verb {
		case "limits":
			limits = parseLimits(t, step)
		case "batch":
			options = append(options, engine.WithBatch())
		case "dialect":
			options = append(options, engine.WithDialect(engine.Dialect(step.text)))
		case "upserts":
			words := strings.Fields(step.text)
			options = append(options, engine.WithStreamTable(words[0], words[1:]...))
		case "table":
			name, text, _ := strings.Cut(step.text, " ")
			if tables[name] == nil {
				tables[name] = engine.NewTable(name)
				options = append(options, engine.WithTable(tables[name]))
			}
			rows, err := engine.SplitArray([]byte(text))
			require.NoError(t, err, step.place)
			require.NoError(t, tables[name].Replace(rows), step.place)
		case "query":
			d = newDriver(t, step.text, limits, mode, options...)
		case "edit":
			d.edit(compile(t, step.text, options...))
			checkEvents(t, step.place, step.want, d.takeEvents())
		case "says":
			assert.Equal(t, strings.ReplaceAll(step.text, "\n", " "), d.lastEdit.String(), step.place)
		case "given":
			given = step.text
		case "expr":
			checkExpression(t, step, given, options)
		case "refuse":
			checkRefusal(t, step, options)
		default:
			d.play(step)
		}
	}
}

func parseLimits(t *testing.T, step step) (limits engine.Limits) {
	t.Helper()
	_, err := fmt.Sscan(step.text+" 0 0", &limits.MaxKeys, &limits.MaxStateBytes, &limits.JoinMaxKeys, &limits.JoinMaxRows)
	require.NoError(t, err, step.place)
	return limits
}

func parseSourceState(t *testing.T, step step) (state engine.SourceState) {
	t.Helper()
	words := strings.Fields(step.text)
	require.Contains(t, []string{"live", "behind", "away"}, words[0], step.place)
	state.CatchingUp, state.Away = words[0] == "behind", words[0] == "away"
	for _, word := range words[1:] {
		partition, err := strconv.ParseUint(word, 10, 64)
		require.NoError(t, err, step.place)
		state.Waiting = append(state.Waiting, partition)
	}
	return state
}

func (d *driver) play(step step) {
	duration, durationErr := time.ParseDuration(step.text)
	switch step.verb {
	case ">":
		d.push(step.text)
	case "flush":
		d.flush()
	case "settle":
		d.repeat(func() bool { return d.pipeline.Settle(d.now) })
	case "source":
		state := parseSourceState(d.t, step)
		d.repeat(func() bool { return d.pipeline.SetSourceState(d.now, state) })
	case "relimit":
		d.setLimits(parseLimits(d.t, step))
	case "stop":
		d.stop()
	case "advance":
		require.NoError(d.t, durationErr, step.place)
		d.advance(duration)
	case "skip":
		require.NoError(d.t, durationErr, step.place)
		d.now = d.now.Add(duration)
		d.pipeline.Skip(d.now)
	case "clock":
		now, err := time.Parse(time.RFC3339, step.text)
		require.NoError(d.t, err, step.place)
		d.advance(now.Sub(d.now))
	case "deadline":
		deadline, ok := d.pipeline.Deadline()
		if assert.Equal(d.t, step.text != "none", ok, step.place) && ok {
			assert.Equal(d.t, duration, deadline.Sub(d.now), step.place)
		}
	case "stats":
		for _, pair := range strings.Fields(step.text) {
			name, want, _ := strings.Cut(pair, "=")
			assert.Equal(d.t, want, fmt.Sprint(d.stat(name)), "%s: %s", step.place, name)
		}
	default:
		require.Fail(d.t, "unknown verb", step.place)
	}
	checkEvents(d.t, step.place, step.want, d.takeEvents())
}

// checkEvents compares results exactly, and rejections by their reason and a part of their message.
func checkEvents(t *testing.T, place string, want, got []string) {
	t.Helper()
	for i, line := range want {
		if parts := strings.SplitN(line+" ", " ", 3); line[0] == '!' && i < len(got) &&
			strings.HasPrefix(got[i], parts[0]+" "+parts[1]+" ") && strings.Contains(got[i], strings.TrimSpace(parts[2])) {
			got[i] = line
		}
	}
	assert.Equal(t, want, got, place)
}

func checkExpression(t *testing.T, step step, row string, options []engine.Option) {
	t.Helper()
	sql, want, found := strings.Cut(step.text, " => ")
	require.True(t, found, step.place)
	d := newDriver(t, "SELECT "+sql+" AS r FROM stream", engine.Limits{}, straight, options...)
	d.push(row)
	if words, rejects := strings.CutPrefix(want, "! "); rejects {
		checkEvents(t, step.place, []string{"! function " + words}, d.takeEvents())
		return
	}
	want, invalid := strings.CutSuffix(want, " invalid")
	events := d.takeEvents()
	if want == "null" && d.query.Dialect() == engine.DialectEKuiper { // which leaves out a column that is NULL
		assert.Equal(t, []string{"< {}"}, events, step.place)
	} else {
		assert.Equal(t, []string{`< {"r":` + want + "}"}, events, step.place)
	}
	assert.Equal(t, invalid, d.stat("Invalid") > 0, "%s: counted as invalid", step.place)
}

func checkRefusal(t *testing.T, step step, options []engine.Option) {
	t.Helper()
	sql, words, _ := strings.Cut(step.text, " => ")
	before, after, marked := strings.Cut(sql, "▸")
	require.True(t, marked && words != "", step.place)
	_, err := engine.Compile(before+after, options...)
	var refusal *engine.SQLError
	if assert.ErrorAs(t, err, &refusal, step.place) {
		assert.Contains(t, refusal.Message+"; "+refusal.Hint, words, step.place)
		column := 1 + utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:])
		assert.Equal(t, []int{1 + strings.Count(before, "\n"), column}, []int{refusal.Line, refusal.Column}, step.place)
	}
}

type mode string

const (
	straight  mode = "straight"
	restoring mode = "restoring" // after every step
	pausing   mode = "pausing"   // and restoring, after every result
	editing   mode = "editing"   // into the same query, after every step
)

var epoch = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// driver runs a pipeline on virtual time, and records what it gives as script lines.
type driver struct {
	t        *testing.T
	mode     mode
	query    *engine.Query
	limits   engine.Limits
	pipeline *engine.Pipeline
	now      time.Time
	full     bool
	events   []string
	// refused holds the rows that were rejected for want of room.
	refused []string
	// showEnds adds a line for each end of a window.
	showEnds bool
	// earlier holds the counts of the pipelines that a restore replaced.
	earlier  []engine.Stats
	lastEdit engine.Edit
	// parallelism is how many preparers share the rows. With none, the pipeline gets them as they are.
	parallelism int
	preparers   map[*engine.Query][]*engine.Preparer
}

func newDriver(t *testing.T, sql string, limits engine.Limits, mode mode, options ...engine.Option) *driver {
	t.Helper()
	query, err := engine.Compile(sql, options...)
	require.NoError(t, err)
	d := &driver{t: t, mode: mode, query: query, limits: limits, now: epoch}
	d.pipeline, d.parallelism = query.Start(d.sink(), limits), parallelismOf(t, sql)
	return d
}

func (d *driver) sink() engine.Sink {
	return engine.Sink{
		Result: func(r engine.Result) {
			d.events = append(d.events, map[bool]string{false: "< ", true: "<f "}[r.Flushed]+r.String())
			d.full = d.mode == pausing
			d.checkTypes(r)
		},
		WindowEnd: func() {
			if d.showEnds {
				d.events = append(d.events, "end")
			}
		},
		Reject: func(r engine.Rejection) {
			d.events = append(d.events, fmt.Sprint(map[bool]string{false: "! ", true: "!r "}[r.Index < 0], r.Reason, " ", r.Err))
			if r.Index < 0 {
				d.full = d.mode == pausing
				d.events[len(d.events)-1] += " " + string(r.Row)
			} else if r.Reason == engine.ReasonStateFull {
				d.refused = append(d.refused, string(r.Row))
			}
		},
		Full: func() bool { return d.full },
	}
}

// checkTypes holds each value of a result against the type that the plan has given its column.
func (d *driver) checkTypes(r engine.Result) {
	var row map[string]json.RawMessage
	require.NoError(d.t, r.Decode(&row))
	names := d.query.Columns()
	for i, columnType := range d.query.ColumnTypes() {
		if v := row[names[i]]; columnType != "any" && v != nil && string(v) != "null" && !spellings[columnType].Match(v) {
			assert.Fail(d.t, "a value is not of its column's type", "%s is no %s in %s", v, columnType, d.query.Explain())
		}
	}
}

var spellings = map[string]*regexp.Regexp{
	"boolean": regexp.MustCompile(`^(true|false)$`), "integer": regexp.MustCompile(`^-?\d+$`), "number": regexp.MustCompile(`^-?\d`),
	"text": regexp.MustCompile(`^"`), "timestamp": regexp.MustCompile(`^"\d{4}-`), "array": regexp.MustCompile(`^\[`), "object": regexp.MustCompile(`^{`),
}

func (d *driver) repeat(call func() (done bool)) {
	for done := false; !done; {
		done, d.full = call(), false
		switch d.mode {
		case restoring, pausing:
			d.restore()
		case editing:
			d.editIntoItself()
		case straight:
		}
	}
}

var pacedTable = regexp.MustCompile(`(?m)^changes .*, every `)

// editIntoItself must change nothing. A batch keeps nothing through an edit, and a query with no state not even its time.
// A live table with EMITEVERY gives at an edit the changes that wait.
func (d *driver) editIntoItself() {
	if !d.query.Stateful() || pacedTable.MatchString(d.query.Explain()) {
		return
	}
	d.pipeline.Advance(d.now)
	before := d.pipeline.Stats()
	require.True(d.t, d.pipeline.PlanEdit(d.query).KeepsAll(), d.pipeline.PlanEdit(d.query))
	require.True(d.t, d.pipeline.Edit(d.query) && d.pipeline.Advance(d.now))
	require.Equal(d.t, []any{before.Keys, before.StateBytes}, []any{d.pipeline.Stats().Keys, d.pipeline.StateBytes()})
}

func (d *driver) restore() {
	var snapshot bytes.Buffer
	require.NoError(d.t, d.pipeline.Snapshot(&snapshot))
	before := d.pipeline.Stats()
	restored, err := d.query.Restore(&snapshot, d.sink(), d.limits)
	require.NoError(d.t, err)
	require.Equal(d.t, before.Keys, restored.Stats().Keys)
	require.Equal(d.t, before.StateBytes, restored.StateBytes())
	require.Equal(d.t, d.pipeline.ReservedBytes(), restored.ReservedBytes())
	d.pipeline, d.earlier = restored, append(d.earlier, before)
	d.parallelism = (d.parallelism + 1) % parallelisms
}

func (d *driver) push(rows ...string) {
	batch := engine.Batch{Now: d.now}
	for _, row := range rows {
		var partition uint64
		if _, err := fmt.Sscanf(row, "%%%d", &partition); err == nil {
			_, row, _ = strings.Cut(row, " ")
		}
		var stream string
		if named, ok := strings.CutPrefix(row, "@"); ok {
			stream, row, _ = strings.Cut(named, " ")
		}
		var meta map[string]string
		if body, text, ok := strings.Cut(row, " meta "); ok {
			row = body
			require.NoError(d.t, json.Unmarshal([]byte(text), &meta))
		}
		batch.Rows = append(batch.Rows, engine.Row{Stream: stream, JSON: []byte(row), Meta: meta, Partition: partition})
	}
	d.repeat(func() bool {
		d.prepare(batch.Rows)
		taken, done := d.pipeline.Push(batch)
		for _, row := range batch.Rows[:taken] {
			clear(row.JSON) // whatever the pipeline keeps must be its own copy
		}
		batch.Rows = batch.Rows[taken:]
		return done
	})
}

func (d *driver) advance(by time.Duration) {
	d.now = d.now.Add(by)
	d.repeat(func() bool { return d.pipeline.Advance(d.now) })
}

func (d *driver) setLimits(limits engine.Limits) {
	d.limits = limits
	d.pipeline.SetLimits(limits)
}

func (d *driver) edit(next *engine.Query) {
	d.lastEdit = d.pipeline.PlanEdit(next)
	if d.mode == editing { // which would advance afterwards
		require.True(d.t, d.pipeline.Edit(next))
		d.query = next
		return
	}
	d.repeat(func() bool {
		done := d.pipeline.Edit(next)
		d.query = d.pipeline.Query()
		return done
	})
}

func (d *driver) flush() { d.repeat(func() bool { return d.pipeline.Flush(d.now) }) }

func (d *driver) stop() { d.repeat(func() bool { return d.pipeline.FlushPartial(d.now) }) }

func (d *driver) takeEvents() (events []string) {
	events, d.events = d.events, nil
	return events
}

func (d *driver) stat(name string) int64 {
	read := func(stats engine.Stats) int64 {
		if field := reflect.ValueOf(stats).FieldByName(name); field.IsValid() {
			return field.Int()
		}
		_, advice := engine.Guard(name).Describe()
		require.NotEmpty(d.t, advice, "%s is neither a count nor a guard", name)
		return stats.Guards[engine.Guard(name)]
	}
	total := read(d.pipeline.Stats())
	if name != "Keys" && name != "StateBytes" {
		for _, stats := range d.earlier {
			total += read(stats)
		}
	}
	return total
}
