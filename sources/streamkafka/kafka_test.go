package streamkafka

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestBadConfigurationsAreRefused(t *testing.T) {
	for _, c := range []struct {
		keys        sourcetest.Keys
		topic, want string
	}{
		{sourcetest.Keys{"groupId": " "}, "t", "groupId is required"},
		{sourcetest.Keys{"server": " , "}, "t", "must be host:port"},
		{sourcetest.Keys{"server": "SASL_SSL://me:secret@127.0.0.1:1"}, "t", "with no scheme"},
		{sourcetest.Keys{"server": "127.0.0.1:port"}, "t", "server: "},
		{sourcetest.Keys{"start": "newest"}, "t", "earliest or latest"},
		{sourcetest.Keys{"password": "secret"}, "t", "both username and password"},
		{sourcetest.Keys{"mechanism": "scram-sha-256"}, "t", "both username and password"},
		{sourcetest.Keys{"mechanism": "GSSAPI"}, "t", "must be PLAIN"},
		{sourcetest.Keys{"caFile": "ca.pem"}, "t", "need a connection with TLS"},
		{sourcetest.Keys{"sessionTimeout": "10ms"}, "t", "from 1s to 1h"},
		{sourcetest.Keys{"cluster": "c", "keyGroups": 257}, "t", "from 1 to 256"},
		{nil, "", "needs a from.path"},
		{nil, "plant.*", "no wildcard"},
		{nil, "a,b", "must be one topic"},
	} {
		keys := sourcetest.Keys{"server": testserver.FreeAddress(t), "groupId": "g"}
		maps.Copy(keys, c.keys)
		_, err := sourcetest.Load(t, sourcetest.Setup{Type: Type, Keys: keys, Paths: []string{c.topic}})
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
