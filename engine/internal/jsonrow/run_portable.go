//go:build !(amd64 || arm64) || purego

package jsonrow

const hasVectors = false

func runByVectors(program, row []byte, captures []capture) verdict {
	return runByWords(program, row, captures)
}
