package jsonrow_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/jsonrow"
	"github.com/weirsql/weir/engine/internal/value"
)

func TestAppendObjectAgreesWithThePlainWay(t *testing.T) {
	random, w := rand.New(rand.NewPCG(1, 1)), new(jsonrow.Writer)
	for range 20_000 {
		text := []byte(strings.Repeat("ab ~!#[]", 3)[:random.IntN(20)])
		if len(text) > 0 && random.IntN(2) == 0 {
			text[random.IntN(len(text))] = byte(random.IntN(256))
		}
		whole := (random.Int64() - random.Int64()) >> random.IntN(64)
		float := float64(whole>>20) / []float64{1, 10, 100, 1e3, 1e6}[random.IntN(5)]
		digits, decimal := strconv.FormatInt(whole, 10), strconv.FormatFloat(float, 'f', -1, 64)
		values := []value.Value{value.Text(string(text)), value.Int(whole), value.Float(float), value.SpelledFloat(float, decimal), value.Null}
		spelled := []string{string(jsonrow.AppendText(nil, string(text))), digits, decimal, decimal, "null"}
		var names, members []string
		for i := range values {
			names = append(names, strings.Repeat("n", random.IntN(20))+strconv.Itoa(i))
			members = append(members, strconv.Quote(names[i])+":"+spelled[i])
		}
		dst := make([]byte, 0, random.IntN(100))
		require.Equal(t, "{"+strings.Join(members, ",")+"}", string(w.AppendObject(dst, jsonrow.NewNames(names), values)))
	}
}
