package state

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/value"
)

func TestATextFindsTheEntryOfItsEncodedKey(t *testing.T) {
	keys := NewKeyed[int](new(Budget))
	var key Key
	for length := range 200 {
		text := strings.Repeat("abcdefghijklmnopq", 12)[:length]
		encoded := AppendValue(nil, value.Text(text))
		entry := keys.Add(encoded, 0)
		key.SetText(text)
		require.Equal(t, encoded, key.Bytes())
		require.Same(t, entry, keys.Get(&key))
	}
}

// The keys have few different bytes, zero among them, so that many differ only in their length or in one place.
func TestKeysOfEveryLengthComeAndGoInOrderOfUse(t *testing.T) {
	random, budget := rand.New(rand.NewPCG(1, 1)), new(Budget)
	keys := NewKeyed[string](budget)
	var want []string
	for range 5000 {
		key := make([]byte, random.IntN(20)+random.IntN(2)*random.IntN(2)*random.IntN(200))
		if len(key) > 0 {
			key[random.IntN(len(key))] = byte(random.IntN(2))
		}
		at, entry := slices.Index(want, string(key)), keys.Find(key)
		require.Equal(t, at >= 0, entry != nil)
		if entry != nil {
			require.Equal(t, string(key), entry.State)
			want = slices.Delete(want, at, at+1)
		}
		keys.Use(KeyOf(key), 0).State = string(key)
		want = append(want, string(key))
		if len(want) > 100 {
			require.Equal(t, want[0], string(keys.Oldest().Key()))
			keys.Delete(keys.Oldest())
			want = want[1:]
		}
	}
	for entry := range keys.All() {
		keys.Delete(entry)
	}
	require.Equal(t, Budget{}, *budget)
}
