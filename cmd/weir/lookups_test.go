//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
)

func redisExamples(t *testing.T, program string) {
	t.Helper()
	server := testserver.Redis(t)
	client := testserver.RedisClient(t, server)
	start := func(t *testing.T, name string) (_ runningExample, url string) {
		t.Helper()
		address := testserver.FreeAddress(t)
		return startExample(t, program, name, "127.0.0.1:9090", address, "127.0.0.1:6379", server.Address), "http://" + address
	}

	t.Run("a batch joined with profiles in Redis", func(t *testing.T) {
		require.NoError(t, client.MSet(t.Context(), "user:1", `{"id": 1, "name": "Ada", "plan": "pro"}`, "user:2", `{"id": 2, "name": "Lin", "plan": "free"}`).Err())
		example, url := start(t, "redis-lookup")
		assert.Equal(t, http.StatusOK, post(t, url+"/events", `[{"user_id": 2, "action": "login"}, {"user_id": 3, "action": "login"}, {"user_id": 1, "action": "buy"}]`))
		assert.Equal(t, []string{
			`{"action":"login","name":"Lin","plan":"free","user_id":2}`,
			`{"action":"login","name":null,"plan":null,"user_id":3}`,
			`{"action":"buy","name":"Ada","plan":"pro","user_id":1}`,
		}, example.stop(syscall.SIGTERM))
	})

	t.Run("four rows into a Redis stream", func(t *testing.T) {
		example, url := start(t, "redis-into")
		assert.Equal(t, http.StatusOK, post(t, url+"/readings", `[{"tank": 2, "product": "oil", "level": 0.5}, {"tank": 1, "product": "oil"},
			{"tank": 4, "product": "brine", "level": 0.25}, {"tank": 3, "product": "water", "level": 0.75}]`))
		example.stop(syscall.SIGTERM)
		entries, err := client.Do(t.Context(), "XRANGE", "{plant}:levels", "-", "+").Slice()
		require.NoError(t, err)
		var fields []string
		for _, entry := range entries {
			fields = append(fields, fmt.Sprint(entry.([]any)[1]))
		}
		assert.Equal(t, []string{
			"[int:tank 1 text:product oil null:level (null)]",
			"[int:tank 2 text:product oil real:level 0.5]",
			"[int:tank 3 text:product water real:level 0.75]",
			"[int:tank 4 text:product brine real:level 0.25]",
		}, fields)
	})
}

// createSQLite runs a script on a file in the working directory.
func createSQLite(t *testing.T, name, script string) {
	t.Helper()
	db, err := sql.Open("sqlite", name)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), readFile(t, script))
	require.NoError(t, err)
}

func TestSQLLookupExample(t *testing.T) {
	amongTheExamples(t)
	createSQLite(t, "devices.db", "examples/sql-lookup/devices.sql")
	got := weirWith(t, strings.NewReader(readFile(t, "examples/enrich/readings.csv")), "run", "examples/sql-lookup/chain.json", "--input", "-")
	assert.Equal(t, exitOK, got.code, got.stderr)
	assert.Contains(t, selected(t, got.stdout), `{"mean":75,"readings":2,"site":"north"}`)
	assert.Equal(t, weir(t, "run", "examples/enrich/chain.json", "--input", "examples/enrich/readings.csv").stdout, got.stdout)
}
