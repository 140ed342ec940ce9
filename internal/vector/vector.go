// Package vector says whether Weir's assembly can run on this processor.
package vector

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

// Available is set where there is AVX2 with the instructions for bits that came with it, or NEON, which every arm64 has.
// GODEBUG=cpu.avx2=off clears it on amd64.
var Available = runtime.GOARCH == "arm64" || cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2
