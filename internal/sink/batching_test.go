package sink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
	"github.com/weirsql/weir/internal/testchain"
)

// recorder is a Writer that notes the ids of each batch's rows.
type recorder struct {
	mu sync.Mutex
	// judge may fail a batch, or refuse its rows.
	judge          func(*Batch) error
	tried, written [][]int
}

func idOf(row *Row) int {
	id, _ := strconv.Atoi(string(row.Field("id")))
	return id
}

func idsOf(batch *Batch) (ids []int) {
	for row := range batch.Accepted {
		ids = append(ids, idOf(row))
	}
	return ids
}

func (r *recorder) Write(_ context.Context, batch *Batch) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tried = append(r.tried, idsOf(batch))
	if r.judge != nil {
		err = r.judge(batch)
	}
	if err == nil {
		r.written = append(r.written, idsOf(batch))
	}
	return err
}

func (*recorder) Close() {}

func (r *recorder) setJudge(judge func(*Batch) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.judge = judge
}

func (r *recorder) batches() [][]int {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.written)
}

func (r *recorder) node(oneMessage bool, keys testchain.Keys) testchain.Node {
	kind := &Kind[struct{}]{Type: "test/recorder", OneMessage: oneMessage, Prepare: func(struct{}, Host) (Writer, error) { return r, nil }}
	rulehost.Register(kind.New())
	return testchain.Node{Type: kind.Type, Keys: keys}
}

func isAway(*Batch) error { return errors.New("the server is away") }

var passing = testchain.Node{Type: "x/streamTransform", Keys: testchain.Keys{"sql": "SELECT * FROM s"}}

func eachRow(dir string) testchain.Node {
	return testchain.Node{Type: "x/streamAggregator", Relation: "stream_event", Keys: testchain.Keys{
		"sql": "SELECT max(id) AS id FROM s GROUP BY CountingWindow(1)", "stateDir": dir,
	}}
}

func idRange(from, to int) (ids []int) {
	for id := from; id <= to; id++ {
		ids = append(ids, id)
	}
	return ids
}

func send(c *testchain.Chain, from, to int) {
	for id := from; id <= to; id++ {
		c.Send(fmt.Sprintf(`{"id":%d}`, id))
	}
	synctest.Wait()
}

// pass lets so much virtual time go by.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// simulate runs a test on virtual time, and lets the chains' last timers end.
func simulate(t *testing.T, test func(*testing.T, *recorder)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { pass(time.Minute) })
		test(t, new(recorder))
	})
}

func TestABacklogDrainsInBatches(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		r.setJudge(isAway)
		c := testchain.Start(t, eachRow(t.TempDir()), r.node(false, testchain.Keys{"batchSize": 100}))
		send(c, 1, 251)
		r.setJudge(nil)
		pass(time.Minute)
		assert.Equal(t, [][]int{{1}, idRange(2, 101), idRange(102, 201), idRange(202, 251)}, r.batches())
		assert.Zero(t, weir.Metrics(c)[0].QueueDepth)
	})
}

func TestResultsThatAreReadyTogetherShareABatch(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		c := testchain.Start(t, eachRow(t.TempDir()), r.node(false, nil))
		send(c, 1, 1)
		c.Send(`[{"id":2},{"id":3},{"id":4},{"id":5},{"id":6}]`)
		assert.Equal(t, [][]int{{1}, idRange(2, 6)}, r.batches())
	})
}

func TestBadRowsOfABacklogSpoilNoOther(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		r.setJudge(isAway)
		c := testchain.Start(t, passing, r.node(false, testchain.Keys{"batchSize": 10}))
		send(c, 1, 40)
		r.setJudge(func(batch *Batch) error {
			if slices.Contains(idsOf(batch), 15) {
				return &stream.SuspectError{Err: errors.New("suspect")}
			}
			for row := range batch.Accepted {
				if idOf(row) == 5 {
					row.Refusal = errors.New("refused")
				}
			}
			return nil
		})
		pass(time.Minute)
		assert.Equal(t, slices.Concat(idRange(1, 4), idRange(6, 14), idRange(16, 40)), slices.Concat(r.batches()...))
		assert.Contains(t, r.batches(), idRange(22, 31), "batches follow again")
		letters, err := weir.DeadLetters(c)
		require.NoError(t, err)
		var got []string
		for _, letter := range letters {
			got = append(got, letter.Message.GetData()+" "+letter.Error)
		}
		assert.Equal(t, []string{`{"id":5} refused`, `{"id":15} suspect`}, got)
	})
}

func TestBatchesShrinkUntilTheSinkCanFinishOne(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		r.setJudge(isAway)
		c := testchain.Start(t, passing, r.node(false, testchain.Keys{"batchSize": 100}))
		send(c, 1, 300)
		r.setJudge(func(batch *Batch) error {
			if len(batch.Rows) > 30 {
				return context.DeadlineExceeded
			}
			return nil
		})
		pass(time.Minute)
		assert.Equal(t, idRange(1, 300), slices.Concat(r.batches()...))
		assert.Less(t, len(r.batches()), 30)
	})
}

func TestWhatWasWrittenBeforeAFailureDoesNotComeAgain(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		r.setJudge(func(batch *Batch) error {
			r.judge = nil
			batch.Rows[0].Refusal = errors.New("refused")
			batch.FailedAt(batch.Rows[2].Message)
			return isAway(batch)
		})
		c := testchain.Start(t, passing, r.node(false, testchain.Keys{"linger": "1s"}))
		send(c, 1, 4)
		pass(time.Minute)
		assert.Equal(t, []int{3, 4}, slices.Concat(r.batches()...))
		assert.Equal(t, 1, weir.Metrics(c)[0].DeadLetters)
	})
}

func TestLingerGathersRowsThatTrickle(t *testing.T) {
	for name, query := range map[string]func(string) testchain.Node{"a transform": func(string) testchain.Node { return passing }, "a window": eachRow} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *recorder) {
				t.Helper()
				c := testchain.Start(t, query(t.TempDir()), r.node(false, testchain.Keys{"linger": "995ms", "batchSize": 150}))
				for id := 1; id <= 250; id++ {
					send(c, id, id)
					pass(10 * time.Millisecond)
				}
				assert.Equal(t, [][]int{idRange(1, 100), idRange(101, 200)}, r.batches())
				figures := weir.Metrics(c)[0]
				assert.Equal(t, 50, figures.QueueDepth, "what lingers is not delivered")
				require.NoError(t, figures.Fault)

				send(c, 251, 351)
				assert.Equal(t, [][]int{idRange(201, 350)}, r.batches()[2:], "a full batch does not wait")
				began := time.Now()
				weir.Drain(c)
				assert.Equal(t, [][]int{{351}}, r.batches()[3:])
				assert.Less(t, time.Since(began), 500*time.Millisecond, "nor does a stop")
				assert.Empty(t, c.Endings(types.Failure))
				assert.Empty(t, c.Log())
			})
		})
	}
}

func TestLingerKeepsTheOrderOfSendersThatDoNotWait(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		c := testchain.Start(t, passing, r.node(false, testchain.Keys{"linger": "1s"}))
		for id := 1; id <= 300; id++ {
			c.OnMsg(testchain.Message(fmt.Sprintf(`{"id":%d}`, id)))
		}
		pass(time.Minute)
		assert.Equal(t, [][]int{idRange(1, 300)}, r.batches())
	})
}

func TestLingerSaysWhenItHasNoEffect(t *testing.T) {
	simulate(t, func(t *testing.T, r *recorder) {
		t.Helper()
		c := testchain.Start(t, r.node(false, testchain.Keys{"linger": "1h"}))
		assert.Equal(t, types.Success, c.Send(`{"id":1}`).Relation)
		assert.Equal(t, [][]int{{1}}, r.batches())
		assert.Contains(t, c.Log(), "needs a SQL node before the sink")
	})
}

func TestARepeatableBatchComesAgainAsItWas(t *testing.T) {
	for name, laterBeforeCrash := range map[string]int{"later rows came before the crash": 5, "they came after it": 3} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T, r *recorder) {
				t.Helper()
				dir, atCrash := t.TempDir(), t.TempDir()
				node := r.node(true, testchain.Keys{"linger": "1s"})
				r.setJudge(isAway)
				c := testchain.Start(t, eachRow(dir), node)
				send(c, 1, 3)
				pass(time.Minute)
				send(c, 4, laterBeforeCrash)
				pass(time.Minute)
				require.NoError(t, os.CopyFS(atCrash, os.DirFS(dir)))
				testchain.StopSoon(c)

				c = testchain.Start(t, eachRow(atCrash), node)
				send(c, laterBeforeCrash+1, 7)
				r.setJudge(nil)
				pass(time.Minute)
				assert.Equal(t, idRange(1, 3), r.batches()[0])
				assert.Equal(t, idRange(1, 7), slices.Concat(r.batches()...))
				assert.Equal(t, r.batches(), slices.CompactFunc(r.tried, slices.Equal), "no other batch was tried")
			})
		})
	}
}
