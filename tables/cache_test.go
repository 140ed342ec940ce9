package tables_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/remote"
)

// scripted is a source that notes each fetch, and answers "no rows" once reply has returned no error.
type scripted struct {
	reply func(ctx context.Context) error
	mu    sync.Mutex
	asked []string
}

func (*scripted) Key() string { return "k" }
func (*scripted) Close()      {}

func (s *scripted) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	s.mu.Lock()
	s.asked = append(s.asked, strings.Join(keys, " "))
	s.mu.Unlock()
	if s.reply != nil {
		if err := s.reply(ctx); err != nil {
			return nil, err
		}
	}
	return lookup.Match(keys, nil), nil
}

func asker(t *testing.T, source *scripted, settings remote.Settings) func(keys ...string) []engine.Answer {
	t.Helper()
	query, err := engine.Compile("SELECT d.v FROM s JOIN d ON k = d.k", engine.WithRemoteTable("d", source.Key()))
	require.NoError(t, err)
	table := remote.NewTable(source, settings)
	return func(keys ...string) []engine.Answer { return table.Answer(query.Lookups()[0], keys) }
}

func TestTheCacheExpiresAndKeepsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := new(scripted)
		ask := asker(t, source, remote.Settings{Timeout: time.Second, CacheTTL: time.Minute, CacheBytes: 1 << 20})
		ask("a")
		<-time.After(59 * time.Second)
		ask("b", "a", "c")
		<-time.After(time.Second)
		source.reply = func(context.Context) error { return errors.New("down") }
		answers := ask("a", "b")
		require.EqualError(t, answers[0].Err(), "down", "an answer that has expired is never used")
		assert.True(t, answers[1].Known())
		source.reply = nil
		assert.True(t, ask("a")[0].Known())
		assert.Equal(t, []string{"a", "b c", "a", "a"}, source.asked)
	})
}

func TestTheCacheIsBoundedAndKeepsWhatIsUsed(t *testing.T) {
	source := new(scripted)
	ask := asker(t, source, remote.Settings{Timeout: time.Minute, CacheTTL: time.Hour, CacheBytes: 10_000})
	for i := range 1000 {
		ask("hot", fmt.Sprint(i))
	}
	large := strings.Repeat("x", 10_000)
	source.asked = nil
	ask(large)
	ask("hot", "999", "980", "900", "0", large)
	assert.Equal(t, []string{large, "900 0 " + large}, source.asked)
}

func TestMessagesThatWaitForASilentServerShareOneTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &scripted{reply: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}
		ask, began := asker(t, source, remote.Settings{Timeout: time.Second}), time.Now()
		var messages sync.WaitGroup
		for range 100 {
			messages.Go(func() { assert.ErrorContains(t, ask("a")[0].Err(), "within the timeout of 1s") })
		}
		messages.Wait()
		synctest.Wait() // for the fetches, which their messages did not wait for
		assert.Equal(t, time.Second, time.Since(began))
		assert.Len(t, source.asked, remote.Connections)
	})
}

func TestADriversPanicRejectsItsRows(t *testing.T) {
	ask := asker(t, &scripted{reply: func(context.Context) error { panic("a bug") }}, remote.Settings{Timeout: time.Minute})
	require.ErrorContains(t, ask("a")[0].Err(), "a bug")
}
