package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

// editedRow is an input row. Its fields x, y and z hold small numbers.
type editedRow struct {
	number, ts int
	stream, d  string
	fields     map[string]int
}

func (r editedRow) String() string {
	return fmt.Sprintf(`@%s {"ts":%d,"d":%q,"x":%d,"y":%d,"z":%d}`, r.stream, r.ts, r.d, r.fields["x"], r.fields["y"], r.fields["z"])
}

var editedFields = []string{"x", "y", "z"}

// editedModel is a query that random edits change, and a naive model of it that keeps all its rows.
type editedModel interface {
	sql() string
	// edit changes the query before the row with this number. It returns what that flushes.
	edit(random *rand.Rand, next int) (results []string)
	push(row editedRow) (results []string)
	flush() (results []string)
}

func TestRandomEditsAgreeWithAModelThatKeepsAllRows(t *testing.T) {
	for name, start := range map[string]func(*rand.Rand) editedModel{
		"windows": newEditedWindow, "analytics": newEditedAnalytics, "joins": newEditedJoin, "patterns": newEditedPattern,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range seedsOr(t, 150) {
				playEdits(t, seed, start)
			}
		})
	}
}

func playEdits(t *testing.T, seed uint64, start func(*rand.Rand) editedModel) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 16))
	model := start(random)
	d := newDriver(t, model.sql(), engine.Limits{}, oneOfThese(random, straight, straight, restoring, pausing))
	history := []string{model.sql()}
	check := func(want []string) {
		got := slices.DeleteFunc(d.takeEvents(), func(event string) bool { return strings.HasPrefix(event, "!r interrupted") })
		require.ElementsMatch(t, want, got, "seed %d, %s:\n%s", seed, d.mode, strings.Join(history, "\n"))
	}
	for number, ts := 0, 0; number < 60; number++ {
		for random.IntN(6) == 0 {
			flushed := model.edit(random, number)
			history = append(history, model.sql())
			d.edit(compile(t, model.sql()))
			check(flushed)
		}
		ts += 1 + 100*random.IntN(8)
		row := editedRow{number, ts, oneOfThese(random, "a", "b"), oneOfThese(random, "p", "q", "r"), map[string]int{}}
		for _, field := range editedFields {
			row.fields[field] = random.IntN(10)
		}
		history = append(history, row.String())
		d.push(row.String())
		check(model.push(row))
	}
	d.flush()
	check(model.flush())
}

func oneOfThese[T any](random *rand.Rand, options ...T) T { return options[random.IntN(len(options))] }

// selection is the columns of a query, each with the number of the first row that it has seen.
type selection struct {
	names []string
	since map[string]int
	// spelling is part of each alias, so that an edit can rename the columns.
	spelling int
}

// choose keeps most of the columns, adds some, and shuffles and renames them.
func (s *selection) choose(random *rand.Rand, all []string, next int) {
	former := s.since
	s.names, s.since, s.spelling = nil, map[string]int{}, random.IntN(3)
	for _, i := range random.Perm(len(all)) {
		if since, isKept := former[all[i]]; isKept && random.IntN(5) > 0 {
			s.names, s.since[all[i]] = append(s.names, all[i]), since
		} else if !isKept && random.IntN(3) == 0 {
			s.names, s.since[all[i]] = append(s.names, all[i]), next
		}
	}
}

func (s *selection) alias(i int) string { return fmt.Sprintf("c%d_%d", s.spelling, i) }

// list returns the columns as SELECT has them, each after a comma.
func (s *selection) list() (text string) {
	for i, name := range s.names {
		text += ", " + name + " AS " + s.alias(i)
	}
	return text
}

// result returns a line of the driver's. head is the JSON of the members before the columns.
func (s *selection) result(isFlushed bool, head string, valueOf func(name string) any) string {
	line := map[bool]string{false: "< {", true: "<f {"}[isFlushed] + head
	for i, name := range s.names {
		text, _ := json.Marshal(valueOf(name)) // numbers, booleans and lists of numbers
		line += fmt.Sprintf(",%q:%s", s.alias(i), text)
	}
	return line + "}"
}

// aggregateOf computes a call such as sum(x) over rows, of which there is at least one.
func aggregateOf(call string, rows []editedRow) any {
	function, field, _ := strings.Cut(strings.TrimSuffix(call, ")"), "(")
	var values []int
	sum := 0
	for _, row := range rows {
		values, sum = append(values, row.fields[field]), sum+row.fields[field]
	}
	return map[string]any{
		"count": len(values), "sum": sum, "min": slices.Min(values), "max": slices.Max(values), "collect": values,
		"first_value": values[0], "first": values[0], "last_value": values[len(values)-1], "last": values[len(values)-1],
	}[function]
}
