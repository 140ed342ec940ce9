package engine_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFilterThatReadsTheRootSuitsALongArray(t *testing.T) {
	row := `{"o":{"s":[` + strings.Repeat(`{"t":1},`, 20000) + `{"t":3}],"limit":2}}`
	assert.Equal(t, []string{`< {"r":[3]}`}, results(t, "SELECT json_path_query(o, '$.s[? @.t > $.limit].t') AS r FROM s", row))
}
