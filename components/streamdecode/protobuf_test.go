package streamdecode_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
)

func protobuf(file, message string) keys {
	return keys{"format": "protobuf", "protoFile": file, "schemaId": message}
}

const protoFile = "testdata/telemetry.proto"

func TestProtobuf(t *testing.T) {
	h := start(t, protobuf(protoFile, "Reading"))
	h.decodes(t, "", `{"device_id":"","count":0,"celsius":0.0,"state":"IDLE","samples":[],"labels":{},"at":null,"spare":null,"raw":"","place":null,"total":0,"level":null}`)
	h.decodes(t, fromHex(t, "0a027031 10ffffffffffffffff7f 1d6666aa41 2001 2a020104 32050a01621002 32050a01611001 3a0608b0cfad8a05 4000 4a020102 52030a016e 59ffffffffffffffff 62020807 f80101"),
		`{"device_id":"p1","count":9223372036854775807,"celsius":21.3,"state":"RUNNING","samples":[-1,2],"labels":{"a":1,"b":2},`+
			`"at":"2013-03-21T20:04:00Z","spare":0,"raw":"AQI=","place":{"site":"n"},"total":18446744073709551615,"level":7}`)
	h.rejects(t, "\x0a\x05p", "malformed", "wire-format")
	h.rejects(t, fromHex(t, "0a027031 19cdcccccccc4c3540"), "malformed", "plant.v1.Reading.celsius was not sent as the float")
	h.rejects(t, fromHex(t, "0a027031 52020807"), "malformed", "site was not sent as the string")
	h.rejects(t, "\xf8\x01\x01", "malformed", "none of the fields of plant.v1.Reading")
	h.rejects(t, string(protowire.AppendBytes([]byte{0x2a}, make([]byte, 600_000))), "too_large", "32 MiB")
}

func TestProtobufBombs(t *testing.T) {
	h := start(t, protobuf(protoFile, "Tree"))
	h.decodes(t, "\x0a\x00", `{"children":[{"children":[]}]}`)
	h.rejects(t, strings.Repeat("\x0a\x00", 100_000), "too_large", "32 MiB")
	var nested []byte
	for range 200 {
		nested = protowire.AppendBytes([]byte{0x0a}, nested)
	}
	h.rejects(t, string(nested), "too_large", "limit of 128")
}

func TestAMessageIsNamedInAnyUsualWay(t *testing.T) {
	for _, name := range []string{"Tree", "plant.v1.Tree", "telemetry.Tree"} {
		start(t, protobuf(protoFile, name)).decodes(t, "", `{"children":[]}`)
	}
	start(t, protobuf("testdata/place.proto", "")).decodes(t, "", `{"site":"unknown"}`)
	for name, want := range map[string]string{"": "Reading, Tree", "Raeding": "did you mean Reading?"} {
		_, err := load(t, dsl(t, []node{decoder(protobuf(protoFile, name))}))
		assert.ErrorContains(t, err, want)
	}
}

func TestProtoFilesAndTheirImportsObeyTheAllowList(t *testing.T) {
	root := t.TempDir()
	write := func(name, content string) string {
		path := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	loadFile := func(configuration keys) error {
		_, err := load(t, dsl(t, []node{decoder(configuration)}), "filePathWhitelist", filepath.Join(root, "in"))
		return err
	}
	const plain = "\ufeffsyntax = \"proto3\";\r\nimport \"google/protobuf/timestamp.proto\";\r\nmessage M {}\r\n"
	require.NoError(t, loadFile(protobuf(write("in/a.proto", plain), "")))
	require.ErrorContains(t, loadFile(protobuf(write("out/b.proto", plain), "")), "filePathWhitelist")
	require.ErrorContains(t, loadFile(protobuf(write("in/c.proto", `import "../out/b.proto"; message N {}`), "")), "filePathWhitelist")
	require.ErrorContains(t, loadFile(protobuf(write("in/d.proto", "\nmessage N { int x }"), "")), "d.proto:2:")
	require.ErrorContains(t, loadFile(protobuf(filepath.Join(root, "in/absent.proto"), "")), "absent.proto")

	importer := protobuf(write("in/v1/e.proto", `import "a.proto"; message N { optional M m = 1; }`), "")
	require.ErrorContains(t, loadFile(importer), "a.proto")
	importer["importPaths"] = []string{filepath.Join(root, "in")}
	require.NoError(t, loadFile(importer))
}
