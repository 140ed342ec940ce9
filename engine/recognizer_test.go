package engine_test

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/weirsql/weir/engine"
)

func recognizerOf(message []byte) *engine.Recognizer {
	r := new(engine.Recognizer)
	normal, err := engine.NormalizeJSON(message)
	for i := 0; i < 4 && err == nil; i++ {
		if !r.Knows(normal) {
			r.Learn(normal)
		}
	}
	return r
}

func TestARecognizerKnowsRowsThatAreSpelledAlike(t *testing.T) {
	r := recognizerOf([]byte(`{"a":1,"b":["x",true]}`))
	assert.True(t, r.Knows([]byte(`{"a":-2.5,"b":["é",null]}`)))
	assert.False(t, r.Knows([]byte(`{"a":1,"c":["x",true]}`)))
}

func FuzzARecognizerKnowsOnlyValidObjects(f *testing.F) {
	for _, other := range []string{``, `{"a":2}`, `{"a":NaN}`, `{"a":01}`, `{"a":1} `, `{"a":1}{"a":1}`, `{"a":1`, "{\"a\":\"\xff\"}", `{"a":"\x"}`} {
		f.Add([]byte(`{"a":1}`), []byte(other))
	}
	for _, both := range []string{`[1]`, `7`, ` {"a":1}`, `{}`, "{\"\xff\":1}", `{"a":NaN}`} {
		f.Add([]byte(both), []byte(both))
	}
	f.Fuzz(func(t *testing.T, learnt, message []byte) {
		if recognizerOf(learnt).Knows(message) {
			assert.True(t, json.Valid(message) && utf8.Valid(message) && message[0] == '{' && message[len(message)-1] == '}')
		}
	})
}
