package sparkplug

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/afero"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/statedir"
	"github.com/weirsql/weir/internal/stream"
)

func TestDataBeforeAnyBirth(t *testing.T) {
	p := newPlant(t)
	assert.Equal(t, "unresolved 4294967291; unresolved a 4294967291; data b -5; data c 1.5", p.send("NDATA/n", 40, update(1, minusFive),
		withMetric(named("a"), intValue(minusFive)), withMetric(named("b"), ofType(3), intValue(minusFive)), withMetric(named("c"), floatValue(1.5))))
	assert.Equal(t, "gap 1", p.send("NDATA/n", 42))
}

func TestAliasesBelongToTheLatestBirthOfTheirSender(t *testing.T) {
	p := newPlant(t)
	p.send("NBIRTH/n", 0, declared("node", 1), declared("x", 2), declared("y", 2))
	p.send("NBIRTH/other", 0, declared("other", 1))
	p.send("DBIRTH/n/d", 1, declared("device", 1))
	assert.Equal(t, "data node 1; unresolved 2", p.send("NDATA/n", 2, update(1, 1), update(2, 2)))
	assert.Equal(t, "data d device 1", p.send("DDATA/n/d", 3, update(1, 1)))
	p.send("NBIRTH/n", 0, declared("renamed", 1))
	assert.Equal(t, "data renamed 1", p.send("NDATA/n", 1, update(1, 1)))
	assert.Equal(t, "unresolved d 1", p.send("DDATA/n/d", 2, update(1, 1)))
	require.Error(t, p.refusal(p.message("NBIRTH/n", 0, "\xff")))
	assert.Equal(t, "unresolved 1", p.send("NDATA/n", 1, update(1, 1)))
	assert.Equal(t, "data other 1", p.send("NDATA/other", 1, update(1, 1)))
}

func TestDeaths(t *testing.T) {
	p := newPlant(t)
	p.send("NBIRTH/n", 0, bdSeq(4), declared("t", 1))
	for i, device := range []string{"c", "b", "a"} {
		p.send("DBIRTH/n/"+device, uint64(i+1), declared("t", 2))
	}
	assert.Equal(t, "death b", p.send("DDEATH/n/b", 4))
	assert.Empty(t, p.send("NDEATH/n", 0, bdSeq(3)), "the will of the connection before")
	assert.Equal(t, "data t 1", p.send("NDATA/n", 5, update(1, 1)))
	assert.Equal(t, "death; death a; death c", p.send("NDEATH/n", 0, bdSeq(4)))
	assert.Zero(t, p.history.current.used)
	assert.Equal(t, "unresolved 1", p.send("NDATA/n", 1, update(1, 1)))
}

func TestGaps(t *testing.T) {
	p := newPlant(t)
	p.send("NBIRTH/n", 254)
	assert.Empty(t, p.send("DBIRTH/n/d", 255)+p.send("DDATA/n/d", 0))
	overtaken := p.message("NDATA/n", 1)
	assert.Equal(t, "gap 1", p.send("NDATA/n", 2))
	assert.Empty(t, p.summary(overtaken)+p.send("NDATA/n", 3))
	assert.Equal(t, "gap 253", p.send("NDATA/n", 1), "a later time shows that the sequence has gone round")
	assert.Empty(t, p.send("NBIRTH/n", 0))
}

func TestLimits(t *testing.T) {
	p := newPlant(t)
	p.limits = Limits{Keys: 2, Bytes: 4000}
	p.send("NBIRTH/n", 0, declared("t", 1))
	p.send("DBIRTH/n/a", 1, declared("t", 2))
	p.send("DBIRTH/n/a", 2, declared("u", 2))
	require.ErrorIs(t, p.refusal(p.message("DBIRTH/n/b", 3)), ErrFull)
	assert.Equal(t, "data v 1.0", p.send("NDATA/other", 0, withMetric(named("v"), floatValue(1))))
	require.ErrorContains(t, p.refusal(p.message("DBIRTH/n/a", 3, strings.Repeat(declared("t", 2), 40))), "maxStateBytes (4000)")
	assert.Equal(t, "unresolved a 1", p.send("DDATA/n/a", 3, update(2, 1)))
}

// restart leaves the old decoder unclosed, as a crash does.
func (p *plant) restart(disk statedir.Disk) {
	p.t.Helper()
	p.Decoder = new(Decoder)
	require.NoError(p.t, p.Open(disk, "/state"))
}

// TestCrashesAndRepeatsChangeNoRow compares a decoder that crashes, and is sent its last messages again, with one that runs undisturbed.
func TestCrashesAndRepeatsChangeNoRow(t *testing.T) {
	random, disk := rand.New(rand.NewPCG(1, 2)), statedir.Memory()
	calm, crashing := newPlant(t), newPlant(t)
	crashing.restart(disk)
	topics := []string{"NBIRTH/%d", "NDEATH/%d", "DBIRTH/%d/a", "DBIRTH/%d/b", "DDEATH/%d/a", "NDATA/%d", "NDATA/%d", "DDATA/%d/a", "DDATA/%d/b"}
	var sent []*stream.Message
	var want []string
	for i := range 2 * mostRecent {
		edge := random.IntN(3)
		if random.IntN(20) == 0 { // one that is seldom heard from, so that its births are no longer recent
			edge = random.IntN(100)
		}
		topic, metrics := fmt.Sprintf(topics[random.IntN(len(topics))], edge), update(1, minusFive)
		if strings.Contains(topic, "BIRTH") || strings.Contains(topic, "DEATH") {
			metrics = bdSeq(random.Uint64N(2)) + declared(fmt.Sprint("m", i), 1)
		}
		m := calm.message(topic, random.Uint64N(4), metrics)
		sent, want = append(sent, m), append(want, string(calm.rows(m)))
		require.Equal(t, want[i], string(crashing.rows(m)))
		if i%500 == 499 {
			crashing.restart(disk)
			for j := i - 100; j <= i; j += 1 + random.IntN(2) {
				require.Equal(t, want[j], string(crashing.rows(sent[j])))
			}
			require.Equal(t, calm.history.current.used, crashing.history.current.used)
		}
	}
}

type fillingDisk struct {
	statedir.Disk
	isFull bool
}

type fillingFile struct {
	afero.File
	disk *fillingDisk
}

func (d *fillingDisk) OpenFile(name string, flags int, mode os.FileMode) (afero.File, error) {
	if d.isFull && flags&os.O_CREATE != 0 {
		return nil, syscall.ENOSPC
	}
	file, err := d.Disk.OpenFile(name, flags, mode)
	return fillingFile{file, d}, err
}

func (f fillingFile) WriteAt(b []byte, offset int64) (int, error) {
	if f.disk.isFull {
		return 0, syscall.ENOSPC
	}
	return f.File.WriteAt(b, offset)
}

func TestABirthIsSavedOnceAFullDiskHasRoom(t *testing.T) {
	p, disk := newPlant(t), &fillingDisk{Disk: statedir.Memory()}
	p.restart(disk)
	p.send("NBIRTH/n", 0, declared("old", 1))
	disk.isFull = true
	born := p.message("NBIRTH/n", 0, declared("new", 1))
	for range 2 {
		require.NoError(t, p.refusal(born))
		require.ErrorIs(t, p.Save(), syscall.ENOSPC)
	}
	disk.isFull = false
	assert.Equal(t, "birth new 0", p.summary(born))
	p.restart(disk)
	assert.Equal(t, "data new 1", p.send("NDATA/n", 1, update(1, 1)))
}

func TestADamagedFileIsSetAside(t *testing.T) {
	p, disk := newPlant(t), statedir.Memory()
	require.NoError(t, afero.WriteFile(disk, "/state/births", []byte("not a file of births"), 0o600))
	assert.True(t, statedir.IsSetAside(p.Open(disk, "/state")))
	p.send("NBIRTH/n", 0, declared("t", 1))
	p.restart(disk)
	assert.Equal(t, "data t 1", p.send("NDATA/n", 1, update(1, 1)))
}

func TestTheStateMovesToANewFolder(t *testing.T) {
	p, disk := newPlant(t), statedir.Memory()
	require.NoError(t, p.Open(disk, "/former"))
	p.send("NBIRTH/n", 0, declared("t", 1))
	require.NoError(t, p.Open(disk, "/state"))
	require.NoError(t, p.Save())
	p.restart(disk)
	assert.Equal(t, "data t 1", p.send("NDATA/n", 1, update(1, 1)))
}
