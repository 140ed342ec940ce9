package rawjson

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLongWhole(t *testing.T) {
	for _, digits := range []string{"98765432109876543", "99999999999999999", "10000000000000000"} {
		for length := range len(digits) + 1 {
			want, _ := strconv.ParseInt(digits[:length], 10, 64)
			got, ok := LongWhole([]byte(digits[:length]))
			require.Equal(t, length >= 8 && length <= 16, ok, length)
			require.True(t, !ok || got == want, "%d is not %d", got, want)
		}
	}
	for at := range 13 {
		for c := range 256 {
			text := []byte("1735689600000")
			text[at] = byte(c)
			require.Equal(t, c >= '0' && c <= '9', isLongWhole(text), "%q", text)
		}
	}
}
