package main

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersion(t *testing.T) {
	assert.Regexp(t, `^weir [\w.+-]+ \(.*go1.*, `+runtime.GOOS+"/"+runtime.GOARCH+`\)\n$`, weir(t, "version").stdout)

	version = "v1.2.3"
	t.Cleanup(func() { version = "" })
	got := weir(t, "version")
	assert.Equal(t, exitOK, got.code)
	assert.Contains(t, got.stdout, "weir v1.2.3 (")
	assert.Equal(t, got, weir(t, "--version"))
	assert.Equal(t, exitFailed, weir(t, "version", "now").code)
}
