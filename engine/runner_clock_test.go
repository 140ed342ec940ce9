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
