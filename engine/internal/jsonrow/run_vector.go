//go:build (amd64 || arm64) && !purego

package jsonrow

import "github.com/weirsql/weir/internal/vector"

var hasVectors = vector.Available

// runByVectors is run for a row that it may read past.
//
//go:noescape
func runByVectors(program, row []byte, captures []capture) verdict
