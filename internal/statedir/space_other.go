//go:build !linux && !darwin

package statedir

func diskSpace(string) (free, size int64, known bool) { return 0, 0, false }
