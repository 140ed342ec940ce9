package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInputTakesItsTopicFromEachRow(t *testing.T) {
	rows := writeFile(t, "rows.csv", "kind,id,device,action\ncmd,1,valve,open\ncmd,2,valve,close\nack,1,valve,\n,3,valve,\n")
	got := weir(t, "run", projectRoot+"/examples/missing-ack/chain.json", "--input", rows, "--topic", "devices/${msg.device}/${msg.kind}")
	assert.Equal(t, exitRejected, got.code)
	assert.Equal(t, `{"id":2,"device":"valve","action":"close"}`+"\n", got.stdout)
	assert.Contains(t, got.stderr, "line 5: malformed: the row has no text, number or boolean for ${msg.kind} in --topic")
}

func TestInputsTypeIsItsTopicUnlessItIsGiven(t *testing.T) {
	chain := writeFile(t, "chain.json", `{"ruleChain": {"id": "c"}, "metadata": {"nodes": [
		{"id": "label", "type": "jsTransform", "configuration": {"jsScript": "return {msg: {kind: msgType}, metadata: metadata, msgType: msgType}"}},
		{"id": "query", "type": "x/streamTransform", "configuration": {"sql": "SELECT kind, meta(topic) AS topic FROM stream"}}],
		"connections": [{"fromId": "label", "toId": "query", "type": "Success"}]}}`)
	rows := writeFile(t, "rows.jsonl", `{"a": 1}`)
	for want, flags := range map[string][]string{
		`{"kind":"row","topic":null}`:  nil,
		`{"kind":"a/b","topic":"a/b"}`: {"--topic", "a/b"},
		`{"kind":"T1","topic":"a/b"}`:  {"--topic", "a/b", "--type", "T${msg.a}"},
	} {
		assert.Equal(t, outcome{exitOK, want + "\n", ""}, weir(t, append([]string{"run", chain, "--input", rows}, flags...)...))
	}
	assert.Contains(t, weir(t, "run", chain, "--topic", "a").stderr, "need --input")
	assert.Contains(t, weir(t, "run", chain, "--input", rows, "--type", "${kind}").stderr, "--type has ${kind}")
}
