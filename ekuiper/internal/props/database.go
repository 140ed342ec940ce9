package props

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Database reads dburl, or the older url, and returns our driver and dsn for it. Files that it names must be in the folder.
func (r *Reader) Database(folder Folder) (driver, dsn string) {
	address, err := url.Parse(cmp.Or(r.String("dburl", ""), r.String("url", "")))
	if err != nil || address.Scheme == "" { // its error would quote the password
		r.Failf("dburl", "must be a URL such as postgres://user:password@host/database, mysql://user:password@host/database or sqlite:data/plant.db")
		return "", ""
	}
	switch address.Scheme {
	case "postgres", "postgresql", "pg", "pgsql", "pgx":
		return "postgres", r.postgresDSN(address, folder)
	case "mysql", "my", "mariadb", "maria", "percona", "aurora", "tidb":
		return "mysql", mysqlDSN(address)
	case "sqlite", "sqlite3", "sq", "file", "moderncsqlite":
		path, err := folder.Resolve(cmp.Or(address.Opaque, address.Host+address.Path))
		if err != nil {
			r.Failf("dburl", "%w", err)
		}
		if address.RawQuery != "" {
			r.Notef("dburl", "has parameters, which have no effect on SQLite")
		}
		return "sqlite", path
	}
	r.Failf("dburl", "cannot be carried over: Weir has no driver for %.20s, only for PostgreSQL, MySQL and SQLite", address.Scheme)
	return "", ""
}

func (r *Reader) postgresDSN(address *url.URL, folder Folder) string {
	parameters := address.Query()
	for _, name := range []string{"sslrootcert", "sslcert", "sslkey", "passfile", "servicefile"} {
		given := parameters.Get(name)
		if given == "" || name == "sslrootcert" && given == "system" {
			continue
		}
		path, err := folder.Resolve(given)
		if err != nil {
			r.Failf("dburl", "has %s, which %w", name, err)
		}
		parameters.Set(name, path)
	}
	address.Scheme = "postgres"
	address.RawQuery = strings.ReplaceAll(parameters.Encode(), "+", "%20")
	return address.String()
}

func mysqlDSN(address *url.URL) string {
	login := address.User.Username()
	if password, _ := address.User.Password(); password != "" {
		login += ":" + password
	}
	server := net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	dsn := login + "@tcp(" + server + ")/" + strings.TrimPrefix(address.EscapedPath(), "/")
	if address.RawQuery != "" {
		dsn += "?" + address.Query().Encode()
	}
	return dsn
}
