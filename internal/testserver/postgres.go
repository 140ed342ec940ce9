package testserver

import (
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Postgres starts a server that demands the Password. Its URL verifies the Certificate.
func Postgres(tb testing.TB) *Server {
	tb.Helper()
	const install = "apt-get install postgresql"
	initdb, program, folder := find(tb, "initdb", install), find(tb, "postgres", install), tb.TempDir()
	s := &Server{tb: tb, Address: FreeAddress(tb), Certificate: newCertificate(tb, folder), ready: "ready to accept connections", halt: syscall.SIGINT}
	s.URL = "postgres://weir:" + Password + "@" + s.Address + "/postgres?sslmode=verify-full&sslrootcert=" + s.Certificate.File
	data, password := filepath.Join(folder, "data"), writeFile(tb, folder, "password", Password)
	asOwner := withoutRoot(tb, folder)
	run(tb, asOwner(exec.Command(initdb, "-D", data, "-U", "weir", "--pwfile", password, "--auth", "scram-sha-256", "--no-sync", "--no-locale", "-E", "UTF8")))
	s.command = func() *exec.Cmd {
		return asOwner(exec.Command(program, "-D", data, "-h", "127.0.0.1", "-p", portOf(s.Address), "-k", "", "-F", "-B", "16MB",
			"-l", "--ssl_cert_file="+s.Certificate.File, "--ssl_key_file="+s.Certificate.KeyFile))
	}
	s.Start()
	return s
}
