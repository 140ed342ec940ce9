package trial

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func runUnder(guard *Guard, request *Request) error {
	return guarded(guard, func(guard *Guard) (any, error) { return Run(guard, request) }).err
}

// numbers returns the JSON of a row whose a has those from 0.
func numbers(count int) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = fmt.Sprint(i)
	}
	return `{"a":[` + strings.Join(elements, ",") + `]}`
}

// Each query would work on one step for far longer than it is given, and then end with no error and no result.
func TestATrialStopsInTheMiddleOfWhatOneStepCauses(t *testing.T) {
	const elements = "(SELECT x FROM stream CROSS JOIN UNNEST(a) AS u(x))"
	row := `{"row":` + numbers(2500) + `}`
	for name, c := range map[string]struct{ sql, steps string }{
		"unnest":  {"SELECT x FROM stream CROSS JOIN UNNEST(a) AS u(x) CROSS JOIN UNNEST(a) AS v(y) WHERE x + y < 0", row},
		"join":    {"SELECT l.x FROM " + elements + " l JOIN " + elements + " r WITHIN 1 SECONDS ON l.x * 0 = r.x * 0 AND l.x + r.x < 0", row},
		"FILL":    {"SELECT x FROM " + elements + " GROUP BY x, TumblingWindow('1s') HAVING count(*) > 1 WITH (FILL = 'empty')", row + `,{"wait":"1h"}`},
		"pattern": {"SELECT * FROM " + elements + " MATCH_RECOGNIZE (ORDER BY x MEASURES count(*) AS n PATTERN (A+ B) DEFINE B AS x < FIRST(A.x))", row},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		request := &Request{Source: Source{SQL: c.sql}, Steps: json.RawMessage("[" + c.steps + "]")}
		require.ErrorIs(t, runUnder(newGuard(ctx), request), context.DeadlineExceeded, name)
		cancel()
	}
}

func TestMemoryThatIsNotStateStopsATrialToo(t *testing.T) {
	runtime.GC()
	guard := newGuard(t.Context())
	guard.heapRoom = 2 << 20
	source := Source{ // whose index of the table would take 10 MB
		SQL:    "SELECT s.k FROM stream s JOIN t ON s.k = lpad(t.k, 10000, 'x')",
		Tables: map[string]json.RawMessage{"t": json.RawMessage("[" + strings.Repeat(`{"k":"a"},`, 999) + "{}]")},
	}
	assert.ErrorContains(t, runUnder(guard, &Request{Source: source}), "memory grew")
}
