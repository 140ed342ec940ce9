//go:build unix

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rulego/rulego/api/types"
	ruleengine "github.com/rulego/rulego/engine"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir"
)

// openWindow has five aggregates for each device, and does not fire.
var openWindow = strings.Replace(tumbling, "'10s'", "'24h'", 1)

func keptIn(dir, durability, interval string) string {
	return fmt.Sprintf(`, "stateDir": %q, "durability": %q, "checkpointInterval": %q`, dir, durability, interval)
}

func sendAndWait(chain types.RuleEngine, row []byte) {
	chain.OnMsgAndWait(types.NewMsgFromBytes(0, "reading", types.JSON, types.NewMetadata(), row))
}

func requireAllUsed(b *testing.B, chain types.RuleEngine) {
	b.Helper()
	figures := weir.Metrics(chain)[0]
	require.Positive(b, figures.In)
	require.Equal(b, figures.In, figures.Used)
}

// BenchmarkDurability gives the CPU time of a message in a chain of two nodes.
func BenchmarkDurability(b *testing.B) {
	chains := map[string]types.RuleEngine{
		"memory":     relayChain(b, aggregatorOf(openWindow, ""), nil),
		"checkpoint": relayChain(b, aggregatorOf(openWindow, keptIn(b.TempDir(), "checkpoint", "1s")), nil),
		"log":        relayChain(b, aggregatorOf(openWindow, keptIn(b.TempDir(), "log", "1s")), nil),
	}
	compareChains(b, chains)
	for _, chain := range chains {
		requireAllUsed(b, chain)
	}
}

// BenchmarkDurabilityOneAtATime gives the time that a sender waits for each message, and what the log grows by.
func BenchmarkDurabilityOneAtATime(b *testing.B) {
	rows := readings(2*devices, devices)
	for _, durability := range []string{"checkpoint", "log", "sync"} {
		b.Run(durability, func(b *testing.B) {
			dir := b.TempDir()
			chain := relayChain(b, aggregatorOf(openWindow, keptIn(dir, durability, "1h")), nil)
			before := bytesForTheDisk(b)
			for b.Loop() {
				for _, row := range rows {
					sendAndWait(chain, row)
				}
			}
			requireAllUsed(b, chain)
			messages := float64(b.N * len(rows))
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.Elapsed())/messages, "ns/msg")
			b.ReportMetric(float64(len(slices.Concat(rows...)))/float64(len(rows)), "payload-B/msg")
			b.ReportMetric(float64(bytesIn(b, dir))/messages, "log-B/msg")
			b.ReportMetric(float64(bytesForTheDisk(b)-before)/messages, "disk-B/msg")
		})
	}
}

// bytesForTheDisk counts whole pages, and leaves out the file system's own journal.
func bytesForTheDisk(b *testing.B) int64 {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return 512 * int64(usage.Oublock) //nolint:unconvert // it is an int32 on some systems
}

func bytesIn(b *testing.B, dir string) (size int64) {
	b.Helper()
	require.NoError(b, filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	}))
	return size
}

// BenchmarkCheckpoint sends one message after another through a checkpoint, and gives the longest that any took.
func BenchmarkCheckpoint(b *testing.B) {
	for _, keys := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(keys, "-keys"), func(b *testing.B) {
			dir, random := b.TempDir(), rand.New(rand.NewPCG(1, 1))
			chain := relayChain(b, aggregatorOf(openWindow, keptIn(dir, "log", "500ms")), nil)
			for i := 0; weir.Metrics(chain)[0].Keys < keys; i++ {
				sendAndWait(chain, reading(random, i, keys))
			}
			row := reading(random, 0, keys)
			var longest time.Duration
			for b.Loop() {
				for start := time.Now(); weir.Metrics(chain)[0].CheckpointAge >= time.Since(start)-time.Millisecond; {
					for range 100 {
						before := time.Now()
						sendAndWait(chain, row)
						longest = max(longest, time.Since(before))
					}
				}
			}
			requireAllUsed(b, chain)
			chain.Stop(context.Background())
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(longest)/float64(time.Millisecond), "longest-wait-ms")
			b.ReportMetric(float64(bytesIn(b, dir))/float64(keys), "checkpoint-B/key")
		})
	}
}

// BenchmarkIdleNodes leaves 1,000 nodes alone for five seconds, each with a row in an open window.
func BenchmarkIdleNodes(b *testing.B) {
	const nodes = 1000
	const one = "SELECT deviceId, avg(temperature) AS mean FROM stream GROUP BY deviceId, TumblingWindow('24h')"
	five := strings.TrimSuffix(openWindow, eventTime)
	for _, c := range []struct {
		name, sql string
		durable   bool
	}{{"one-aggregate", one, false}, {"one-aggregate-stateDir", one, true}, {"five-aggregates", five, false}, {"five-aggregates-stateDir", five, true}} {
		b.Run(c.name, func(b *testing.B) {
			configuration := types.Configuration{"sql": c.sql, "checkpointInterval": "1s"}
			if c.durable {
				configuration["stateDir"] = b.TempDir()
			}
			definition := types.RuleChain{RuleChain: types.RuleChainBaseInfo{ID: "idle"}}
			for i := range nodes {
				definition.Metadata.Nodes = append(definition.Metadata.Nodes, &types.RuleNode{Id: fmt.Sprint(i), Type: "x/streamAggregator", Configuration: configuration})
			}
			text, err := json.Marshal(definition)
			require.NoError(b, err)

			before, goroutines := liveHeap(), runtime.NumGoroutine()
			chain, err := ruleengine.NewRuleEngine("idle", text)
			require.NoError(b, err)
			defer chain.Stop(context.Background())
			for i, row := range readings(nodes, nodes) {
				chain.OnMsgAndWait(types.NewMsgFromBytes(0, "reading", types.JSON, types.NewMetadata(), row), types.WithStartNode(fmt.Sprint(i)))
			}
			time.Sleep(3 * time.Second) // for the checkpoints of those rows
			start := cpuTime(b)
			for b.Loop() {
				time.Sleep(5 * time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(cpuTime(b)-start)/float64(b.Elapsed()), "%-of-a-core")
			b.ReportMetric(float64(liveHeap()-before)/nodes/(1<<10), "KiB/node")
			b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
		})
	}
}
