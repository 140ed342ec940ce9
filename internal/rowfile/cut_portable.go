//go:build !(amd64 || arm64) || purego

package rowfile

const hasVectors = false

func cutByVectors([]byte, byte, []uint32) (count, seen int) { return 0, 0 }
