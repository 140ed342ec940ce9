package streamdecode_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rulego/rulego/api/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/components/streamdecode"
	"github.com/weirsql/weir/internal/rulehost"
)

// sparkplugBirth declares t, an Int32 of 0, with the alias 1. sparkplugData sets that alias to -5.
const sparkplugBirth = "\x08\x01\x12\x09\x0a\x01t\x10\x01\x20\x03\x50\x00\x18\x00"

func sparkplugData(seq byte) string {
	return "\x08\xfb\xd0\x95\xff\xbc\x31\x12\x08\x10\x01\x50\xfb\xff\xff\xff\x0f\x18" + string([]byte{seq})
}

func sparkplugChain(t *testing.T, query keys) []byte {
	t.Helper()
	query["sql"] = "SELECT event, coalesce(value, missed) AS n FROM stream"
	return dsl(t, []node{decoder(keys{"format": "sparkplug"}), {"q", "x/streamTransform", query}}, "d Success q")
}

func (h *host) publish(messageType, payload string) []string {
	h.OnMsgAndWait(message("spBv1.0/g/"+messageType+"/n", payload))
	return h.data(types.Success)
}

func TestSparkplugBirthsOutlastReloadsAndRestarts(t *testing.T) {
	for name, hasStateDir := range map[string]bool{"the host's place for data": false, "a SQL node's stateDir": true} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			query, properties := keys{}, []string{rulehost.DataDirProperty, folder}
			if hasStateDir {
				query, properties = keys{"stateDir": folder}, nil
			}
			chain := sparkplugChain(t, query)
			h, err := load(t, chain, properties...)
			require.NoError(t, err)
			assert.Equal(t, []string{`[{"event":"unresolved","n":null}]`}, h.publish("NDATA", sparkplugData(9)))
			assert.Contains(t, h.log(), "no birth has given its alias")
			h.publish("NBIRTH", sparkplugBirth)
			assert.FileExists(t, filepath.Join(folder, "test", "d.sparkplug", "births"))

			require.NoError(t, h.ReloadSelf(chain))
			assert.Equal(t, []string{`[{"event":"data","n":-5}]`}, h.publish("NDATA", sparkplugData(1)))
			h.stop()

			h, err = load(t, chain, properties...)
			require.NoError(t, err)
			h.publish("NCMD", sparkplugBirth)
			assert.Empty(t, h.take(types.Failure))
			assert.Equal(t, []string{`[{"event":"data","n":-5}]`}, h.publish("NDATA", sparkplugData(2)))
			assert.Equal(t, []string{`[{"event":"gap","n":3},{"event":"data","n":-5}]`}, h.publish("NDATA", sparkplugData(6)))
		})
	}
}

var addFixtures = flag.Bool("add-fixtures", false, "write the fixture if it does not exist yet")

func TestStoredSparkplugBirthsOpen(t *testing.T) {
	const fixture = "testdata/format2"
	if _, err := os.Stat(fixture); err != nil && *addFixtures {
		h, err := load(t, sparkplugChain(t, keys{}), rulehost.DataDirProperty, fixture)
		require.NoError(t, err)
		h.publish("NBIRTH", sparkplugBirth)
		h.publish("NDATA", sparkplugData(1))
		h.stop()
	}
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS(fixture)))
	h, err := load(t, sparkplugChain(t, keys{}), rulehost.DataDirProperty, folder)
	require.NoError(t, err)
	assert.Equal(t, []string{`[{"event":"data","n":-5}]`}, h.publish("NDATA", sparkplugData(2)))
}

func TestSparkplugBirthsOutlastAReloadInMemory(t *testing.T) {
	folder, chain := t.TempDir(), sparkplugChain(t, keys{"durability": "none"})
	h, err := load(t, chain, rulehost.DataDirProperty, folder)
	require.NoError(t, err)
	h.publish("NBIRTH", sparkplugBirth)
	require.NoError(t, h.ReloadSelf(chain))
	assert.Equal(t, []string{`[{"event":"data","n":-5}]`}, h.publish("NDATA", sparkplugData(1)))
	assert.NoDirExists(t, filepath.Join(folder, "test", "d.sparkplug"))
}

func TestSparkplugKeepsTheOrderOfAnImpatientSender(t *testing.T) {
	h := start(t, keys{"format": "sparkplug"})
	h.OnMsg(message("spBv1.0/g/NBIRTH/n", sparkplugBirth))
	for seq := range byte(100) {
		h.OnMsg(message("spBv1.0/g/NDATA/n", sparkplugData(seq+1)))
	}
	h.stop()
	answers := h.data(types.Success)
	assert.Len(t, answers, 101)
	assert.NotRegexp(t, "gap|unresolved", fmt.Sprint(answers))
}

func TestSparkplugRefusals(t *testing.T) {
	h := start(t, keys{"format": "sparkplug", "maxStateBytes": 100})
	h.rejects(t, sparkplugBirth, "malformed", `the topic "t"`)
	h.publish("NDATA", sparkplugBirth[:7])
	h.hasRejected(t, sparkplugBirth[:7], "malformed", "cut short")
	h.publish("NBIRTH", sparkplugBirth)
	h.hasRejected(t, sparkplugBirth, "state_full", "maxStateBytes (100)")

	for key, value := range map[string]string{"interval": "1s", "decompress": "gzip"} {
		_, err := load(t, dsl(t, []node{decoder(keys{"format": "sparkplug", key: value})}))
		require.ErrorContains(t, err, "takes no "+key)
	}
}

func TestSparkplugReadsNothingWithoutItsFolder(t *testing.T) {
	folder := t.TempDir()
	obstacle := filepath.Join(folder, "test")
	require.NoError(t, os.WriteFile(obstacle, nil, 0o600))
	h, err := load(t, dsl(t, []node{decoder(keys{"format": "sparkplug"})}), rulehost.DataDirProperty, folder)
	require.NoError(t, err)
	h.publish("NBIRTH", sparkplugBirth)
	h.hasRejected(t, sparkplugBirth, "storage", "births cannot be read")
	require.NoError(t, os.Remove(obstacle))
	assert.Len(t, h.publish("NBIRTH", sparkplugBirth), 1)
}

func BenchmarkSparkplug(b *testing.B) {
	n, got := streamdecode.New(), new(answer)
	require.NoError(b, n.Init(types.Config{}, keys{"format": "sparkplug"}))
	defer n.Destroy()
	n.OnMsg(got, message("spBv1.0/g/NBIRTH/n", sparkplugBirth))
	msg := message("spBv1.0/g/NDATA/n", sparkplugData(1))
	b.ReportAllocs()
	for b.Loop() {
		n.OnMsg(got, msg)
	}
	require.Equal(b, types.Success, got.relation)
}
