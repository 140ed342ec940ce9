package engine

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStepOfTheClockIsNotSilenceToARunner(t *testing.T) {
	for _, step := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			results := make(chan string, 1)
			runner, err := Run("SELECT count(*) AS n FROM s GROUP BY TumblingWindow('1s') WITH (TIMESTAMP='ts', IDLETIMEOUT='5s')", func(r Result) { results <- r.String() })
			require.NoError(t, err)
			defer runner.Close()
			require.NoError(t, runner.PushJSON([]byte(`{"ts":0}`)))
			runner.read = func() (time.Time, time.Time) { return time.Now().Add(step), time.Now() }
			require.NoError(t, runner.PushJSON([]byte(`{"ts":1}`)))
			before := time.Now()
			assert.JSONEq(t, `{"n":2}`, <-results)
			assert.Equal(t, 5*time.Second, time.Since(before))
		})
	}
}

func TestARunnerGivesTheTimeToEveryQueryThatCanUseIt(t *testing.T) {
	for sql, expected := range map[string]string{
		"SELECT extract('year', now()) AS v FROM s":                             `{"v":2000}`,
		"SELECT current_date AS v FROM s":                                       `{"v":"2000-01-01"}`,
		"SELECT v FROM (SELECT unix_timestamp() AS v FROM s)":                   `{"v":946684800}`,
		"SELECT 1 AS v FROM s WHERE extract('year', current_timestamp) = 2000":  `{"v":1}`,
		"SELECT 1 AS v FROM s WHERE false UNION ALL SELECT cur_date() v FROM s": `{"v":"2000-01-01"}`,
		"SELECT e AS v FROM s CROSS JOIN unnest(split(current_date, ' ')) AS e": `{"v":"2000-01-01"}`,
	} {
		synctest.Test(t, func(t *testing.T) {
			var got string
			runner, err := Run(sql, func(r Result) { got = r.String() })
			require.NoError(t, err, sql)
			defer runner.Close()
			require.NoError(t, runner.PushMap(nil))
			assert.JSONEq(t, expected, got, sql)
		})
	}
}
