package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// MySQL starts a server of MySQL itself, which is like that of MariaDB. Debian has no
// package of it, so the test is skipped unless WEIR_TEST_MYSQLD is the path of its program.
func MySQL(tb testing.TB) *Server {
	tb.Helper()
	program := os.Getenv("WEIR_TEST_MYSQLD")
	if program == "" {
		tb.Skip("WEIR_TEST_MYSQLD does not name a mysqld of version 8 or later; conda-forge has one, as mysql-server")
	}
	folder := tb.TempDir()
	s := &Server{tb: tb, Address: FreeAddress(tb), Certificate: newCertificate(tb, folder), ready: "ready for connections. Version", halt: os.Kill}
	s.URL = "weir:" + Password + "@tcp(" + s.Address + ")/weir?tls=true"
	accounts := writeFile(tb, folder, "accounts.sql", "CREATE DATABASE IF NOT EXISTS weir CHARACTER SET utf8mb4;\n"+
		"CREATE USER IF NOT EXISTS weir@'127.0.0.1' IDENTIFIED BY '"+Password+"' REQUIRE SSL;\nGRANT ALL ON weir.* TO weir@'127.0.0.1';\n")
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder, "--skip-name-resolve", "--skip-log-bin",
		"--performance-schema=OFF", "--innodb-redo-log-capacity=16M", "--innodb-buffer-pool-size=32M",
	}
	asOwner := withoutRoot(tb, folder)
	run(tb, asOwner(exec.Command(program, append(slices.Clone(common), "--initialize-insecure")...)))
	s.command = func() *exec.Cmd {
		return asOwner(exec.Command(program, append(slices.Clone(common), "--bind-address=127.0.0.1", "--port="+portOf(s.Address), "--socket=socket",
			"--mysqlx=OFF", "--init-file="+accounts, "--ssl-cert="+s.Certificate.File, "--ssl-key="+s.Certificate.KeyFile)...))
	}
	s.Start()
	return s
}
