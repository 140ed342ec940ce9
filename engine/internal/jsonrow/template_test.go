package jsonrow

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine/internal/value"
)

// skeletons have a ? for each scalar.
var skeletons = []string{
	`{"a":?,"b":{"c":?,"d":[?,?]},"a name that is longer than two vectors of thirty-two bytes each, é":?}`,
	` { "b" : {"c":?}, "\u0061": ?, "b": ?, "z": {} }` + "\n",
	`{"b":{"c":{"x":?}},"a":[],"sixteen bytes":?}`,
	`{"a":?}`,
}

func randomScalar(random *rand.Rand) string {
	digits := func() string {
		text := make([]byte, 1+random.IntN(1<<random.IntN(6)+2))
		for i := range text {
			text[i] = '0' + byte(random.IntN(10))
		}
		return string(text)
	}
	switch sign := []string{"", "-"}[random.IntN(2)]; random.IntN(5) {
	case 0:
		return sign + digits()
	case 1:
		return sign + digits() + "." + digits()
	case 2:
		return []string{"true", "false", "null"}[random.IntN(3)]
	default:
		return `"` + strings.Repeat("x !#", random.IntN(10)) + []string{"", "a", "温度", "\x7f"}[random.IntN(4)] + strings.Repeat("y", random.IntN(2)*random.IntN(70)) + `"`
	}
}

func filled(skeleton string, scalar func() string) []byte {
	for strings.Contains(skeleton, "?") {
		skeleton = strings.Replace(skeleton, "?", scalar(), 1)
	}
	return []byte(skeleton)
}

// checkTemplate holds a row against the template of another: by vectors, by words, and with no template at all.
func checkTemplate(t *testing.T, model, row []byte) (fitted bool) {
	t.Helper()
	var arena value.Arena
	shape := NewShape()
	for _, path := range [][]string{{"a"}, {"b", "c"}, {"b"}, {"b", "e"}, {}} {
		shape.Slot(path...)
	}
	want, got := make([]value.Value, shape.Slots()), make([]value.Value, shape.Slots())
	var learnt template
	if shape.Decode(model, want, &arena) != nil || !learnt.learn(model, shape, &arena) {
		return false
	}
	byWords, byVectors := make([]capture, learnt.captures), make([]capture, learnt.captures)
	wordsVerdict := runByWords(learnt.program, row, byWords)
	// What lies past a row must decide nothing, even if it would complete it.
	for _, past := range []string{strings.Repeat("1", 99), strings.Repeat(`"}`, 50), string(model[min(len(row), len(model)):]) + strings.Repeat(" ", 99)} {
		padded := slices.Concat(row, []byte(past))[:len(row)]
		require.Equal(t, wordsVerdict, run(learnt.program, padded, byVectors), "%q after %q", row, model)
	}
	if !learnt.decode(row, got, byVectors) {
		return false
	}
	require.NoError(t, shape.Decode(row, want, &arena), "%q after %q", row, model)
	require.Equal(t, want, got, "%q after %q", row, model)
	for i, c := range byWords {
		require.Equal(t, c.start, byVectors[i].start)
	}
	for _, f := range learnt.fills {
		if c := byWords[f.first]; f.source == fromScalar && row[c.start] != '"' && row[c.start] <= '9' {
			require.Equal(t, c.decimals, byVectors[f.first].decimals, "%q", row)
			require.True(t, c.decimals == unparsed || c.mantissa == byVectors[f.first].mantissa, "%q", row)
		}
	}
	return true
}

func damaged(random *rand.Rand, row []byte) []byte {
	const alphabet = "{}[]\",:\\01.eE-+/ tfn\n\x00\x02\x1f\x80\xc3\xff"
	at := random.IntN(len(row))
	switch random.IntN(6) {
	case 0:
		return row[:at]
	case 1:
		return slices.Delete(row, at, at+1)
	case 2, 3:
		return slices.Replace(row, at, at+random.IntN(2), alphabet[random.IntN(len(alphabet))])
	default:
		return row
	}
}

func TestTemplatesAgreeWithTheScanner(t *testing.T) {
	random, fitted := rand.New(rand.NewPCG(5, 6)), 0
	for range 20_000 {
		skeleton := skeletons[random.IntN(len(skeletons))]
		row := filled(skeleton, func() string { return randomScalar(random) })
		if checkTemplate(t, filled(skeleton, func() string { return "1" }), damaged(random, row)) {
			fitted++
		}
	}
	require.Greater(t, fitted, 4000)
}

func FuzzTemplates(f *testing.F) {
	for _, skeleton := range skeletons {
		for _, scalar := range []string{"-20.5", `"é"`, "false", "1234567890123456"} {
			f.Add(filled(skeleton, func() string { return "1" }), filled(skeleton, func() string { return scalar }))
		}
	}
	f.Fuzz(func(t *testing.T, model, row []byte) { checkTemplate(t, model, row) })
}

func TestADecoderFollowsSendersThatTakeTurns(t *testing.T) {
	var arena value.Arena
	shape := NewShape()
	slot, slots := shape.Slot("a"), make([]value.Value, 1)
	d := Decoder{Shape: shape}
	for _, senders := range []int{1, 3, 50, 1} {
		for i := range 2000 {
			require.NoError(t, d.Decode(fmt.Appendf(nil, `{"of %d":%d,"sender %d":0,"a":%d}`, senders, senders, i%senders, i), slots, &arena))
			require.Equal(t, value.Int(int64(i)), slots[slot])
		}
		require.Equal(t, senders <= mostTemplates, d.credit == mostCredit, "%d senders", senders)
	}
}

func TestLongArraysAreSplitAsShortOnesAre(t *testing.T) {
	random, byTemplate := rand.New(rand.NewPCG(7, 8)), 0
	for range 1000 {
		var objects []string
		for range 40 {
			objects = append(objects, strings.TrimSpace(string(filled(skeletons[random.IntN(20)/19], func() string { return []string{"1", `"é"`, "2e1"}[random.IntN(101)/50] }))))
		}
		message := damaged(random, []byte(" ["+strings.Join(objects, []string{",", " ,\n"}[random.IntN(2)])+"] "))
		elements, isArray, err := Split(message)
		if !isArray {
			continue
		}
		scan := scanner{data: message}
		require.Equal(t, scan.finish(scan.array(scan.space(0), -1)), err, "%q", message)
		if err == nil && elements.ends != nil {
			byTemplate++
			require.Equal(t, slices.Collect(Elements{message: message, first: elements.first}.All), slices.Collect(elements.All))
		}
	}
	require.Greater(t, byTemplate, 300)
}
