package stream

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
)

var seeds = flag.Int("seeds", 60, "how many mixtures of troubles each chain of the simulation meets")

// world is all that outlasts a process: the source's rows, the disk, the sinks, and the troubles to come.
// A step is anything that a process does to it.
type world struct {
	sync.Mutex
	chain           simChain
	durability      Durability
	maxBacklogBytes int64
	chance          *rand.Rand
	troubles        map[int]trouble

	runs, steps  int
	rows         []string
	acknowledged int
	disk         *simDisk
	stored       map[string][]storedResult
	fullUntil    time.Time
	awayUntil    map[bool]time.Time

	logMutex sync.Mutex
	log      strings.Builder
}

type storedResult struct {
	data string
	id   ResultID
}

type trouble string

const (
	crash         trouble = "a crash"
	cleanStop     trouble = "a stop"
	fullDisk      trouble = "a full disk"
	someSinksAway trouble = "some sinks away"
	allSinksAway  trouble = "all sinks away"
)

func newWorld(chain simChain, durability Durability, seed int, troubles map[int]trouble) *world {
	w := &world{
		chain: chain, durability: durability, chance: rand.New(rand.NewPCG(uint64(seed), 0)), troubles: troubles, rows: simRows(16),
		disk: &simDisk{Disk: statedir.Memory(), synced: map[string][]byte{}}, stored: map[string][]storedResult{}, awayUntil: map[bool]time.Time{},
	}
	w.maxBacklogBytes = []int64{300, 1 << 20}[seed%2]
	return w
}

func (w *world) logf(format string, args ...any) {
	w.logMutex.Lock()
	defer w.logMutex.Unlock()
	fmt.Fprintf(&w.log, time.Now().Format("04:05.000 ")+format+"\n", args...)
}

func (w *world) isFull() bool { return time.Now().Before(w.fullUntil) }

func (w *world) isAway(sink string) bool { return time.Now().Before(w.awayUntil[len(sink)%2 == 0]) }

// resumeAt returns the first row for a new process. Without a log, the source goes back to its start.
func (w *world) resumeAt() int {
	w.Lock()
	defer w.Unlock()
	if w.durability == Checkpointed {
		return 0
	}
	return w.acknowledged
}

// step needs the world's lock, and reports whether the process lives to take it. If it dies, tear is what it does first.
func (p *process) step(tear func()) (alive bool) {
	w := p.world
	if p.dead {
		return false
	}
	w.steps++
	now, found := w.troubles[w.steps]
	if !found {
		return true
	}
	w.logf("step %d: %s", w.steps, now)
	until := time.Now().Add(time.Duration(w.chance.IntN(8000)) * time.Millisecond)
	switch now {
	case fullDisk:
		w.fullUntil = until
	case someSinksAway:
		w.awayUntil[w.chance.IntN(2) == 0] = until
	case allSinksAway:
		w.awayUntil[false], w.awayUntil[true] = until, until
	case cleanStop:
		p.end()
	case crash:
		if tear != nil {
			tear()
		}
		w.disk, p.dead = p.disk.remains(w.durability == Synced), true
		p.end()
	}
	return !p.dead
}

func (p *process) end() {
	select {
	case <-p.ended:
	default:
		close(p.ended)
	}
}

// act does work as one step, unless the process is dead.
func (p *process) act(work func()) (alive bool) {
	p.world.Lock()
	defer p.world.Unlock()
	alive = p.step(nil)
	if alive {
		work()
	}
	return alive
}

// runProcess reports whether the process came to the end of the rows and delivered all its results.
func (w *world) runProcess() (finished bool) {
	p := &process{world: w, stages: map[string]*simStage{}, ended: make(chan struct{})}
	p.disk = w.disk.remains(false)
	p.disk.process, w.disk = p, p.disk
	var source sync.WaitGroup
	defer source.Wait()
	defer p.stop()
	if err := p.start(); err != nil {
		w.logf("no start: %v", err)
		p.pause(time.Second)
		return false
	}
	allRead := make(chan struct{})
	source.Go(func() {
		defer close(allRead)
		p.read()
	})
	select {
	case <-allRead:
	case <-p.ended:
	case <-time.After(time.Hour):
		panic("the source is stuck:\n" + w.log.String())
	}
	for range 100 {
		if !p.pause(3*time.Second + time.Microsecond) {
			return false
		}
		synctest.Wait()
		if p.isIdle() {
			return true
		}
	}
	panic("results are stuck:\n" + w.log.String())
}

// run returns each sink's results in the order in which they first came, and how many came again.
func (w *world) run(t *testing.T) (results map[string][]string, repeats int) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		for !w.runProcess() {
		}
		<-time.After(time.Second) // for the sinks that are still answering
	})
	results = map[string][]string{}
	for sink, stored := range w.stored {
		ids := map[string]ResultID{}
		for _, result := range stored {
			id, isRepeat := ids[result.data]
			if !isRepeat {
				ids[result.data] = result.id
				results[sink] = append(results[sink], result.data)
				continue
			}
			repeats++
			if w.durability != Checkpointed {
				require.Equal(t, id, result.id, "a repeat keeps its id: %s\n%s", result.data, &w.log)
			}
		}
	}
	return results, repeats
}

// eachSetting gives a test the results of an undisturbed run, and its number of steps.
func eachSetting(t *testing.T, test func(t *testing.T, steps int, check func(seed int, troubles map[int]trouble) (repeats int))) {
	t.Helper()
	for name, chain := range simChains {
		for _, durability := range []Durability{Logged, Synced, Checkpointed} {
			t.Run(name+"/"+string(durability), func(t *testing.T) {
				calm := newWorld(chain, durability, 0, nil)
				want, repeats := calm.run(t)
				require.Zero(t, repeats)
				require.Empty(t, calm.log.String())
				for _, n := range chain.nodes {
					for _, next := range n.next {
						isNode := slices.ContainsFunc(chain.nodes, func(other simNode) bool { return other.name == next })
						require.True(t, isNode || len(want[next]) >= 5, "%s has %v", next, want[next])
					}
				}
				test(t, calm.steps, func(seed int, troubles map[int]trouble) int {
					w := newWorld(chain, durability, seed, troubles)
					got, repeats := w.run(t)
					require.Equal(t, want, got, "seed %d:\n%s", seed, &w.log)
					require.NotRegexp(t, "new ids|damaged after|is missing|are lost|abandoned|dead letter", w.log.String())
					return repeats
				})
			})
		}
	}
}

// stride thins the scenarios under -short. The race detector needs every path, but not every step of each.
func stride() int {
	if testing.Short() {
		return 5
	}
	return 1
}

func TestACrashAtAnyStepChangesNoResult(t *testing.T) {
	eachSetting(t, func(t *testing.T, steps int, check func(int, map[int]trouble) int) {
		t.Helper()
		repeats := 0
		for step := 1; step <= steps; step += stride() {
			repeats += check(step, map[int]trouble{step: crash})
		}
		assert.Positive(t, repeats, "some crashes come while a sink is answering")
	})
}

func TestAnOutageRepeatsNothing(t *testing.T) {
	eachSetting(t, func(t *testing.T, steps int, check func(int, map[int]trouble) int) {
		t.Helper()
		for step := 1; step <= steps; step += 7 {
			assert.Zero(t, check(step, map[int]trouble{step: allSinksAway, step + 20: someSinksAway}), step)
		}
	})
}

func TestManyTroublesTogetherChangeNoResult(t *testing.T) {
	eachSetting(t, func(t *testing.T, steps int, check func(int, map[int]trouble) int) {
		t.Helper()
		kinds := []trouble{crash, crash, cleanStop, fullDisk, someSinksAway, allSinksAway}
		for seed := range *seeds / stride() {
			chance, troubles := rand.New(rand.NewPCG(uint64(seed), 1)), map[int]trouble{}
			for range 2 + chance.IntN(20) {
				troubles[chance.IntN(2*steps)] = kinds[chance.IntN(len(kinds))]
			}
			check(seed, troubles)
		}
	})
}

// Each start changes the window, so the former query has to flush its own.
func TestEditsThatFlushGiveEachRowOnceWhateverTheTroubles(t *testing.T) {
	chain := simChain{[]string{"windows"}, []simNode{
		{"windows", "SELECT collect(n) AS ns FROM s GROUP BY k, CountingWindow($RUN1) UNION ALL SELECT collect(-n) AS ns FROM s GROUP BY CountingWindow(17)", []string{"sink"}},
	}}
	var want []int
	for n := 1; n <= 16; n++ {
		want = append(want, n, -n)
	}
	want = append(want, 1001, -1001)
	kinds := []trouble{crash, crash, crash, cleanStop, fullDisk, allSinksAway}
	for seed := range 4 * *seeds / stride() {
		chance, troubles := rand.New(rand.NewPCG(uint64(seed), 2)), map[int]trouble{}
		for range 1 + chance.IntN(12) {
			troubles[chance.IntN(150)] = kinds[chance.IntN(len(kinds))]
		}
		w := newWorld(chain, []Durability{Logged, Synced}[seed/2%2], seed, troubles)
		w.run(t)
		w.troubles, w.fullUntil, w.awayUntil = nil, time.Time{}, nil
		results, _ := w.run(t) // whose edit flushes the last windows
		var got []int
		for _, message := range results["sink"] {
			var rows []struct{ Ns []int }
			require.NoError(t, json.Unmarshal([]byte(message), &rows))
			for _, row := range rows {
				got = append(got, row.Ns...)
			}
		}
		require.ElementsMatch(t, want, got, "seed %d:\n%s", seed, &w.log)
	}
}
