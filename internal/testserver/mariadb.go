package testserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// MariaDB starts a server that demands TLS and the Password. Its URL is a DSN that needs the Certificate as an authority.
func MariaDB(tb testing.TB) *Server {
	tb.Helper()
	const install = "apt-get install mariadb-server-core mariadb-client-core"
	find(tb, "my_print_defaults", install) // which the installer runs
	installer, program, folder := find(tb, "mariadb-install-db", install), find(tb, "mariadbd", install), tb.TempDir()
	s := &Server{tb: tb, Address: FreeAddress(tb), Certificate: newCertificate(tb, folder), ready: "ready for connections", halt: os.Kill}
	s.URL = "weir:" + Password + "@tcp(" + s.Address + ")/weir?tls=true"
	accounts := writeFile(tb, folder, "accounts.sql", "CREATE DATABASE IF NOT EXISTS weir CHARACTER SET utf8mb4;\n"+
		"GRANT ALL ON weir.* TO weir@'127.0.0.1' IDENTIFIED BY '"+Password+"' REQUIRE SSL;\n")
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(folder, "data"), "--tmpdir=" + folder, "--skip-name-resolve",
		"--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M", "--debug-no-sync",
	}
	asOwner := withoutRoot(tb, folder)
	run(tb, asOwner(exec.Command(installer, append(slices.Clone(common), "--skip-test-db")...)))
	s.command = func() *exec.Cmd {
		return asOwner(exec.Command(program, append(slices.Clone(common), "--bind-address=127.0.0.1", "--port="+portOf(s.Address), "--socket=socket",
			"--init-file="+accounts, "--ssl-cert="+s.Certificate.File, "--ssl-key="+s.Certificate.KeyFile)...))
	}
	s.Start()
	return s
}
