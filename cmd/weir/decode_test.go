package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestDecodeExample(t *testing.T) {
	const folder = "../../examples/decode/"
	got := weir(t, "run", folder+"chain.json", "--input", folder+"events.jsonl")
	assert.Equal(t, exitOK, got.code)
	assert.Empty(t, got.stderr)
	assert.Equal(t, []string{
		`{"deviceName":"pump1","latest":1740816040123456789,"mean":22,"rpm":1500}`,
		`{"deviceName":"pump2","latest":1740816020123456789,"mean":30,"rpm":900}`,
		`{"deviceName":"pump1","latest":1740816065123456789,"mean":25,"rpm":1510}`,
	}, selected(t, got.stdout))
}

func decodeChain(t *testing.T, configuration, connections string) string {
	t.Helper()
	return writeFile(t, "chain.json", `{"ruleChain": {"id": "c"}, "metadata": {"connections": [`+connections+`], "nodes": [
		{"id": "d", "type": "x/streamDecode", "configuration": `+configuration+`},
		{"id": "q", "type": "x/streamTransform", "configuration": {"sql": "SELECT * FROM s"}}]}}`)
}

func TestRunPrintsWhatADecoderKeptAndReportsWhatItRejected(t *testing.T) {
	chain := decodeChain(t, `{"interval": "1h", "key": "${msg.id}", "schema": [{"name": "v", "type": "int"}]}`, "")
	input := `{"id":"a","v":"1"}` + "\n" + `{"id":"b","v":2}` + "\n" + `{"id":"a","v":"3"}` + "\n" + `{"id":"a","v":"x"}` + "\n"
	got := weirWith(t, strings.NewReader(input), "run", chain, "--input", "-")
	assert.Equal(t, exitRejected, got.code)
	assert.Equal(t, `{"id":"b","v":2}`+"\n"+`{"id":"a","v":3}`+"\n", got.stdout)
	assert.Contains(t, got.stderr, `field "v" expects int, got "x"`)
}

func TestCheckKnowsADecodersKeysAndRelations(t *testing.T) {
	got := weir(t, "check", decodeChain(t, `{"format": "protobuff"}`, `{"fromId": "d", "toId": "q", "type": "stream_event"}`))
	assert.Equal(t, exitFailed, got.code)
	assert.Contains(t, got.stdout+got.stderr, "did you mean protobuf?")
	assert.Contains(t, got.stdout+got.stderr, "only Success, False, Failure")
}
