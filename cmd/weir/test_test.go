package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestEveryExampleHasATrueTranscript(t *testing.T) {
	t.Chdir(projectRoot)
	entries, err := os.ReadDir("examples")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			chains, err := filepath.Glob(filepath.Join("examples", entry.Name(), "*.json"))
			require.NoError(t, err)
			got := weir(t, append([]string{"test"}, chains...)...)
			assert.Equal(t, exitOK, got.code, got.stdout+got.stderr)
			assert.Contains(t, got.stdout, ".transcript: ok\n")
		})
	}
}

func chainOfQuery(t *testing.T, nodeType, sql string) string {
	t.Helper()
	node := jsonObject{"id": "query", "type": nodeType, "configuration": jsonObject{"sql": sql}}
	source, err := json.Marshal(jsonObject{"ruleChain": jsonObject{"id": "recipe"}, "metadata": jsonObject{"nodes": []jsonObject{node}}})
	require.NoError(t, err)
	return writeFile(t, "chain.json", string(source))
}

func TestTheManualsTranscriptsPlayInAChain(t *testing.T) {
	blocks, count := manualBlocks(t), 0
	for i, b := range blocks {
		if b.language != "transcript" {
			continue
		}
		count++
		t.Run(b.place, func(t *testing.T) {
			query, nodeType := blocks[i-1], "x/streamAggregator"
			switch query.compile(t).Kind() {
			case engine.KindRow:
				nodeType = "x/streamTransform"
			case engine.KindJoin:
				nodeType = "x/streamJoin"
			}
			got := weir(t, "test", chainOfQuery(t, nodeType, query.text), writeFile(t, "recipe.txt", b.text))
			assert.Equal(t, exitOK, got.code, got.stdout+got.stderr)
		})
	}
	assert.NotZero(t, count)
}

func TestTestPlaysEveryTranscriptAndExitsWithTheWorst(t *testing.T) {
	t.Chdir(filepath.Dir(chainOfQuery(t, "x/streamTransform", "SELECT a FROM stream")))
	write := func(name, text string) { require.NoError(t, os.WriteFile(name, []byte(text), 0o600)) }

	write("chains.transcript", "of another chain")
	got := weir(t, "test", "chain.json")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "there is no transcript; write chain.transcript")

	write("chain.transcript", "in {\"a\": 1}\nout {\"a\": 1}")
	assert.Equal(t, outcome{exitOK, "chain.transcript: ok\n", ""}, weir(t, "test", "chain.json"))

	write("chain.other.transcript", `in {"a": 1}`)
	got = weir(t, "test", "chain.json")
	assert.Equal(t, exitRejected, got.code)
	assert.Contains(t, got.stdout, "chain.other.transcript:1: in {\"a\": 1}\n  + out    query {\"a\":1}\n")
	assert.Contains(t, got.stdout, "chain.transcript: ok\n")

	write("chain.bad.transcript", "wait")
	got = weir(t, "test", "chain.json")
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stderr, "weir: chain.bad.transcript:1: the time is missing")
	assert.Contains(t, got.stdout, "chain.transcript: ok\n")

	assert.Equal(t, outcome{exitOK, "chain.transcript: ok\n", ""}, weir(t, "test", "chain.transcript", "chain.json"))
	assert.Contains(t, weir(t, "test", "chain.transcript").stderr, "give at least one chain file")
}

func TestTestHidesSecrets(t *testing.T) {
	chain := writeFile(t, "chain.json", `{"ruleChain": {"id": "c"}, "metadata": {"nodes": [
		{"id": "script", "type": "jsTransform", "configuration": {"jsScript": "throw new Error('${global.API_KEY}')"}}]}}`)
	got := weir(t, "test", chain, writeFile(t, "t", "in {}"), "--env-file", writeFile(t, "env", "API_KEY=open-sesame-7"))
	assert.Equal(t, exitRejected, got.code, got.stderr)
	assert.Contains(t, got.stdout, "${global.API_KEY}")
	assert.NotContains(t, got.stdout, "open-sesame-7")
}
