package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Redis starts a server that takes anyone. Stop kills it, and it keeps every write that it has answered.
func Redis(tb testing.TB) *Server {
	tb.Helper()
	s := newRedis(tb, tb.TempDir(), FreeAddress(tb), Certificate{})
	s.Start()
	return s
}

// SecureRedis starts one that demands TLS, the Password, and its own Certificate from clients.
func SecureRedis(tb testing.TB) *Server {
	tb.Helper()
	folder := tb.TempDir()
	s := newRedis(tb, folder, FreeAddress(tb), newCertificate(tb, folder))
	s.Start()
	return s
}

// RedisCluster starts three masters that are as secure as SecureRedis. Each goes on while another is down.
func RedisCluster(tb testing.TB) (nodes []*Server) {
	tb.Helper()
	slots := []string{"0-5460", "5461-10922", "10923-16383"}
	certificate := newCertificate(tb, tb.TempDir())
	var addresses, buses []string
	for range slots {
		addresses, buses = append(addresses, FreeAddress(tb)), append(buses, portOf(FreeAddress(tb)))
	}
	var waits []func()
	for self := range slots {
		// Nodes that start from a file know each other at once.
		var known strings.Builder
		for i := range slots {
			flags := "master"
			if i == self {
				flags = "myself,master"
			}
			fmt.Fprintf(&known, "%040d %s@%s %s - 0 0 %d connected %s\n", i+1, addresses[i], buses[i], flags, i+1, slots[i])
		}
		folder := tb.TempDir()
		writeFile(tb, folder, "nodes.conf", known.String()+"vars currentEpoch 3 lastVoteEpoch 0\n")
		s := newRedis(tb, folder, addresses[self], certificate,
			"--cluster-enabled", "yes", "--cluster-port", buses[self], "--tls-cluster", "yes", "--cluster-require-full-coverage", "no")
		s.ready = "Cluster state changed: ok"
		nodes, waits = append(nodes, s), append(waits, s.launch())
	}
	for _, await := range waits {
		await()
	}
	return nodes
}

// RedisClient returns a test's own client of one server, or of the nodes of a cluster.
func RedisClient(tb testing.TB, servers ...*Server) redis.UniversalClient {
	tb.Helper()
	options := &redis.UniversalOptions{TLSConfig: servers[0].Certificate.ClientTLS(tb)}
	if options.TLSConfig != nil {
		options.Password = Password
	}
	for _, s := range servers {
		options.Addrs = append(options.Addrs, s.Address)
	}
	client := redis.NewUniversalClient(options)
	tb.Cleanup(func() { _ = client.Close() })
	return client
}

// RedisKeys returns the keys by which a node finds one server, or the nodes of a cluster.
func RedisKeys(servers ...*Server) map[string]any {
	keys := map[string]any{"url": servers[0].URL}
	if len(servers) > 1 {
		var urls []string
		for _, s := range servers {
			urls = append(urls, s.URL)
		}
		keys = map[string]any{"urls": urls}
	}
	if c := servers[0].Certificate; c.File != "" {
		keys["caFile"], keys["certFile"], keys["certKeyFile"] = c.File, c.File, c.KeyFile
	}
	return keys
}

func newRedis(tb testing.TB, folder, address string, certificate Certificate, more ...string) *Server {
	tb.Helper()
	program := find(tb, "redis-server", "apt-get install redis-server")
	s := &Server{tb: tb, Address: address, URL: "redis://" + address, Certificate: certificate, ready: "Ready to accept connections", halt: os.Kill}
	args := append([]string{"--bind", "127.0.0.1", "--dir", folder, "--save", "", "--appendonly", "yes", "--appendfsync", "no"}, more...)
	if certificate.File == "" {
		args = append(args, "--port", portOf(address))
	} else {
		s.URL = "rediss://:" + Password + "@" + address
		args = append(args, "--port", "0", "--tls-port", portOf(address), "--requirepass", Password,
			"--tls-cert-file", certificate.File, "--tls-key-file", certificate.KeyFile, "--tls-ca-cert-file", certificate.File)
	}
	s.command = func() *exec.Cmd { return exec.Command(program, args...) }
	return s
}
