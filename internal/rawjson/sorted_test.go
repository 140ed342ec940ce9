package rawjson

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASorterWritesWhatEncodingJSONDoes(t *testing.T) {
	var sorter Sorter
	for _, text := range []string{
		`{}`, `[ ]`, `{"b":1, "a":{"z":[1 ,{"y":null,"x":true}],"é":2,"\u0063":[]}, "b":3, "a b":"", "a!":{}}`,
		`["<a&b>","\u00e9\/\n\b","€\u2028"]`, `[1.50,1.0,1e3,-0.0,0.0000001,0.000001,1e21,2.5E-9,0.30000000000000004,0.1234567890123456789,100]`,
	} {
		var value any
		require.NoError(t, json.Unmarshal([]byte(text), &value))
		want, err := json.Marshal(value)
		require.NoError(t, err)
		assert.Equal(t, string(want), string(sorter.Append(nil, []byte(text))))
	}
	assert.Equal(t, "9007199254740993", string(sorter.Append(nil, []byte("9007199254740993"))))

	row, buffer := []byte(`{"temperature":21.5,"device":"p1","at":{"y":2,"x":1}}`), make([]byte, 0, 100)
	assert.Zero(t, testing.AllocsPerRun(10, func() { sorter.Append(buffer, row) }))
}
