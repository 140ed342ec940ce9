package engine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/engine"
)

func TestWhichTablesMultiplyRows(t *testing.T) {
	const lookup = `KIND = "lookup", KEY = "id"`
	for _, c := range []struct {
		options, on string
		multiplies  bool
	}{
		{lookup, "s.k = t.id", false},
		{lookup, "t.id = s.k AND t.n > 1", false},
		{lookup, "s.k = t.site", true},
		{`RETAIN_SIZE = "1"`, "s.k = t.site", false},
		{`RETAIN_SIZE = "2"`, "s.k = t.id", true},
	} {
		query, err := engine.Compile(`CREATE TABLE t () WITH (TYPE = "memory", `+c.options+`); SELECT t.n FROM s LEFT JOIN t ON `+c.on, engine.WithDialect(engine.DialectEKuiper))
		require.NoError(t, err)
		assert.Equal(t, c.multiplies, len(query.MultiplyingTables()) > 0, "%v", c)
	}
}
