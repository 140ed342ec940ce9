package chaintest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestATranscriptMayBeTypedInManyWays(t *testing.T) {
	const plain = "in {\"a\": \"# é\"}\nout {\"a\": \"# é\"}\nwait 1m\nin {}\nout {}\nflush\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":              "\ufeff" + plain,
		"UTF-16":           utf16,
		"tabs":             strings.NewReplacer(" {", "\t\t{", "\n", "\t\n\t").Replace(plain),
		"no-break spaces":  strings.NewReplacer(" {", "\u00a0{", "wait ", "wait\u00a0").Replace(plain),
		"no spaces":        strings.ReplaceAll(plain, " {", "{"),
		"comments":         strings.ReplaceAll(plain, "\n", " # why\n\n  // in {}\n#out {}\n"),
		"capitals":         strings.NewReplacer("in ", "IN ", "out ", "Out ", "wait 1m", "WAIT 1M", "flush", "Flush").Replace(plain),
		"no last line end": strings.TrimSpace(plain),
	} {
		t.Run(name, func(t *testing.T) {
			report := reportOf(t, passAll, text)
			assert.Equal(t, "t: ok\n", report.String())
			assert.Len(t, report.transcript.steps, 4)
			assert.Equal(t, time.Minute, report.transcript.waited)
		})
	}
}

func TestSpans(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "10 s": 10 * time.Second, "1h 30m": 90 * time.Minute,
		"1d": 24 * time.Hour, "1.5d": 36 * time.Hour, "2d 1h": 49 * time.Hour,
	} {
		l, err := parseLine(1, "wait "+text)
		require.NoError(t, err)
		assert.Equal(t, want, l.span, text)
	}
}

func TestABadTranscriptIsRefusedWithItsLine(t *testing.T) {
	for text, cause := range map[string]string{
		"# nothing":                   "t: there is nothing to play",
		"in {}\r\n\r\nwiat 1s":        `t:3: unknown verb "wiat"; did you mean wait?`,
		`{"a": 1}`:                    "t:1: the line has no verb",
		"in {\n}":                     "t:1: the data is not JSON on one line",
		"in {} {}":                    `t:1: "{}" follows the data`,
		"in a/b":                      "t:1: the data is missing",
		"in a/b 21.5":                 `"21.5" is a word too many (data is a JSON object`,
		"in tpye=a {}":                `in has no setting "tpye"; did you mean type?`,
		"in a topic=b {}":             "the topic is given twice",
		"in type= {}":                 "type= has no value",
		"in hex=0":                    "hex=: encoding/hex",
		"in to=q via=e {}":            "cannot go with via=",
		"in via=e {}":                 "t:1: via= names an endpoint",
		"in to=x {}":                  `t:1: there is no node "x"`,
		"out {}":                      "t:1: out must follow the line that causes it",
		"in {}\nout [{}, {}]":         "t:2: write an out line for each row",
		"in {}\nout sink {}":          `t:2: there is no node "sink"`,
		"in {}\nreject":               "t:2: the reason is missing",
		"reply q {}":                  "t:1: this node runs as it is",
		"flush {}":                    "flush takes no data",
		"flush\nin {}":                "t:2: the input ended with flush at line 1",
		"wait":                        "the time is missing",
		"wait 10":                     `"10" is no length of time`,
		"wait -1s":                    `"-1s" is no length of time`,
		"wait 99999999999999999999d":  "over 100 years",
		"wait 30000d\nwait 30000d":    "t:2: the waits come to over 100 years",
		"in {}\ntable devices {}":     "t:2: a table is filled before the chains start",
		"table devices [1]":           "t:1: a table's row is a JSON object",
		"table devices {}\nin {}":     `t:1: no node has a table "devices"`,
		"in \"\xe9\"":                 "t: the text is not UTF-8",
		strings.Repeat("#", 16<<20+1): "t: over the limit of 16 MiB",
	} {
		isRefused(t, passAll, text, cause)
	}
}
