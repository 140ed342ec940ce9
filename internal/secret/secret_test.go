package secret

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHide(t *testing.T) {
	const password = "a \"b\"\\c/d\n<e>"
	Add(password, "[password]")
	Add("password", "[short password]")
	Add("password-2", "[long]")
	Add("postgres://weir:s%40fe-one@db/plant", "[url]")
	Add("weir:safe-two@tcp(db)/plant", "[dsn]")
	for text, want := range map[string]string{
		"nothing here":                    "nothing here",
		"bad " + password:                 "bad [password]",
		fmt.Sprintf("bad %q", password):   `bad "[password]"`,
		"?k=" + url.QueryEscape(password): "?k=[password]",
		"password-2, password":            "[long], [short password]",
		"s@fe-one and safe-two":           "[url] and [dsn]",
	} {
		assert.Equal(t, want, Hide(text))
		assert.Equal(t, want, Hide(want))
	}

	var log strings.Builder
	n, err := fmt.Fprint(Writer(&log), "password-2")
	require.NoError(t, err)
	assert.Equal(t, len("password-2"), n)
	assert.Equal(t, "[long]", log.String())
}

func TestAPieceThatAnErrorQuotesIsHidden(t *testing.T) {
	token := strings.Repeat("0123456789", 15)
	Add(token, "[token]")
	assert.Equal(t, `topic "v1/[token]" is bad`, Hide(fmt.Sprintf("topic %.100q is bad", "v1/"+token)))

	for address, want := range map[string]string{
		"postgres://weir:corr/ect@db/plant": `invalid port "[url]" after host`,
		"postgres://weir:cor%rect@db/plant": `invalid URL escape "[url]"`,
	} {
		Add(address, "[url]")
		_, err := url.Parse(address)
		assert.Equal(t, `parse "[url]": `+want, Hide(err.Error()))
	}
}
