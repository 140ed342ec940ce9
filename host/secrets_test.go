package host_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/host"
)

func TestSecretsAreMaskedAndComeBack(t *testing.T) {
	const chain = `{"ruleChain": {"configuration": {%s}}, "metadata": {"nodes": [{"id": "n", "configuration": {%s}}]}}`
	for _, c := range []struct{ chain, node, maskedChain, maskedNode string }{
		{node: `"password": "p", "user": "u"`, maskedNode: `"password": "********", "user": "u"`},
		{node: `"Password": 1234`, maskedNode: `"Password": "********"`},
		{node: `"headers": {"Authorization": "Bearer t", "Cookie": "a=b"}`, maskedNode: `"headers": {"Authorization": "********", "Cookie": "********"}`},
		{node: `"headers": {"X-Functions-Key": "k", "X-Auth": "a"}`, maskedNode: `"headers": {"X-Functions-Key": "********", "X-Auth": "********"}`},
		{node: `"url": "https://u:p@ss@h/x?a=1&api_key=k#f"`, maskedNode: `"url": "https://u:********@h/x?a=1&api_key=********"`},
		{node: `"dsn": "postgres://u:a/b@h/db"`, maskedNode: `"dsn": "postgres://u:********@h/db"`},
		{node: `"dsn": "postgres://u:1a#b?c@h:1/db"`, maskedNode: `"dsn": "postgres://u:********@h:1/db"`},
		{node: `"url": "http://h:80/a@b", "path": "http://[::1]:80/?to=a@b", "server": "ws://h:${vars.port}/a@b"`},
		{node: `"dsn": "u:p:@w@tcp(h:1)/db"`, maskedNode: `"dsn": "u:********@tcp(h:1)/db"`},
		{node: `"dsn": "host=h password='a b' user=u"`, maskedNode: `"dsn": "host=h password=******** user=u"`},
		{node: `"tables": [{"name": "t", "path": "redis://:p@h"}]`, maskedNode: `"tables": [{"name": "t", "path": "redis://:********@h"}]`},
		{
			node:       `"oauth": {"access": {"body": "{\"user\": \"u\", \"password\": \"a\\\"b\", \"app\": {\"clientSecret\":\"s\"}}"}}`,
			maskedNode: `"oauth": {"access": {"body": "{\"user\": \"u\", \"password\": \"********\", \"app\": {\"clientSecret\":\"********\"}}"}}`,
		},
		{node: `"oauth": {"access": {"body": "id=a&client_secret=s"}}`, maskedNode: `"oauth": {"access": {"body": "id=a&client_secret=********"}}`},
		{node: `"oauth": {"refresh": {"body": "{\"token\": \"{{.token}}\", \"password\": \"${global.P}\"}"}}`},
		{
			node:       `"greeting": "{\"type\": \"auth\", \"key\": \"pumps\", \"access_token\": \"t\"}"`,
			maskedNode: `"greeting": "{\"type\": \"auth\", \"key\": \"pumps\", \"access_token\": \"********\"}"`,
		},
		{
			node:       `"body": "{\"apiKey\": \"k\", \"then\": \"https://h/a?token=t\"}"`,
			maskedNode: `"body": "{\"apiKey\": \"********\", \"then\": \"https://h/a?token=********\"}"`,
		},
		{chain: `"vars": {"a": "t"}`, maskedChain: `"vars": {"a": "********"}`, node: `"greeting": "{\"token\": \"${vars.a}\"}"`},
		{chain: `"secrets": {"a": "p"}`, maskedChain: `"secrets": {"a": "********"}`},
		{
			chain: `"vars": {"a": "p", "b": "h", "c": "q"}`, maskedChain: `"vars": {"a": "********", "b": "h", "c": "********"}`,
			node: `"password": "${vars.a}", "url": "tcp://u:${vars.c}@${vars.b}"`,
		},
		{node: `"password": "", "token": "${global.T}", "headers": {"Authorization": "Bearer ${global.T}"}, "url": "tcp://u:${global.P}@h:1"`},
		{node: `"sql": "SELECT * FROM s WHERE token = 'x'", "certKeyFile": "k.pem", "server": "127.0.0.1:1883", "to": "a@b.example"`},
	} {
		if c.maskedNode == "" {
			c.maskedNode = c.node
		}
		given := fmt.Appendf(nil, chain, c.chain, c.node)
		masked, err := host.Mask(given)
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(chain, c.maskedChain, c.maskedNode), string(masked))
		back, err := host.Unmask(masked, given)
		require.NoError(t, err)
		assert.JSONEq(t, string(given), string(back))
	}
}

func TestAMaskGoesByTheNodesIDAndNotItsPlace(t *testing.T) {
	stored := []byte(`{"nodes": [{"id": "a", "password": "of a"}, {"id": "b", "password": "of b"}]}`)
	back, err := host.Unmask([]byte(`{"nodes": [{"id": "b", "password": "********"}]}`), stored)
	require.NoError(t, err)
	assert.JSONEq(t, `{"nodes": [{"id": "b", "password": "of b"}]}`, string(back))
	_, err = host.Unmask([]byte(`{"nodes": [{"id": "c", "password": "********"}]}`), stored)
	require.ErrorContains(t, err, "nodes[c].password")
}
