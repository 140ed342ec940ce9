//go:build (amd64 || arm64) && !purego

package rowfile

import "github.com/weirsql/weir/internal/vector"

var hasVectors = vector.Available

// cutByVectors is cutLine, except that it also gives up within a vector of the end of text or of ends.
//
//go:noescape
func cutByVectors(text []byte, delimiter byte, ends []uint32) (count, seen int)
