package tables

import (
	"maps"
	"slices"

	"github.com/weirsql/weir/components/tablesource"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/remote"
)

// Form returns the fields of one entry of "tables". It offers only the sources that this program has.
// Most have no default value, so that an editor does not save the keys of one source with another.
func Form() []form.Field {
	sources := slices.Concat([]string{"inline", "file", "http", "stream"}, slices.Sorted(maps.Keys(remote.Kinds)), slices.Sorted(maps.Keys(tablesource.Registered())))
	source := text("source", "Source", "Where the rows come from")
	source.DefaultValue = "inline"
	return slices.Concat(
		[]form.Field{form.Required(text("name", "Name", "The table's name in the query")), form.Choice(source, sources...)},
		of("inline")(field("rows", "array", "Rows", "A list of JSON objects")),
		fetchedFields(),
		of("stream")(form.Required(field("key", "array", "Key", "The fields that identify a row. Messages of the stream with the table's name upsert it"))),
		redisFields(),
		sqlFields(),
		linkedFields(),
		of(remoteSources...)(
			text("cacheTtl", "Cache for", "How long an answer is used again, such as 30s. By default there is no cache"),
			field("refetchMisses", "bool", "Ask again for missing keys", "Keeps an answer that has no rows out of the cache"),
			field("cacheBytes", "int64", "Cache size, in bytes", "By default 4 MiB"),
		),
		of("redis", "sql")(
			text("caFile", "CA file", "The authority that signed the server's certificate, if the system does not know it"),
			text("certFile", "Certificate file", "For a server that demands a certificate of its clients"),
			text("certKeyFile", "Key file", "That certificate's private key"),
		),
		of("http", "redis", "rest", "sql")(text("timeout", "Timeout", "By default 10s for a URL, and 2s for a lookup")),
		of("file", "http", "redis", "rest", "sql")(field("maxBytes", "int64", "Most bytes", "By default 4 MiB for a file or a URL, and 16 MiB for one message's lookup")),
	)
}

func fetchedFields() []form.Field {
	return slices.Concat(
		of("file", "http")(
			form.Required(text("path", "Path", "The file's path, or the URL")),
			form.Choice(text("format", "Format", "By default it is detected"), "json", "csv"),
			text("delimiter", "Delimiter", "csv: the character between cells, or the word tab. By default it is detected"),
			field("headerLine", "int", "Header line", "csv: the line that names the columns, from 1. By default it is detected"),
			form.Choice(text("decimal", "Decimal mark", "csv: the decimal mark of numbers"), "point", "comma"),
			field("fields", "array", "Fields", "csv: the names of the columns, where there is no header"),
			field("cellsAsText", "bool", "Cells as text", "csv: every cell is text, also one that is empty or spells a number"),
			text("refresh", "Refresh", "The time from one load to the next. By default 1h"),
		),
		of("http")(field("headers", "map", "Headers", "Sent with each request, such as Authorization")),
	)
}

func redisFields() []form.Field {
	url := text("url", "URL", "One Redis server, such as redis://:password@127.0.0.1:6379/0, or rediss:// for TLS")
	url.Component = map[string]any{"requiredUnless": "urls"}
	key := form.Required(field("key", "struct", "Key", "The Redis key to look up for each row"))
	key.Fields = slices.Concat(
		[]form.Field{form.Required(form.Choice(text("type", "Kind of key", "expr: each row has its own. value: all rows have the same. on: it is the value that ON compares a column with"), "expr", "value", "on"))},
		form.When("type", []string{"expr"}, form.Required(text("expr", "Expression", "SQL over the incoming row, such as concat('dev:', id)"))),
		form.When("type", []string{"value"}, form.Required(text("value", "Value", "The key's text"))),
	)
	return of("redis")(
		url,
		field("urls", "array", "Cluster URLs", "In place of the URL: one or more servers of a Redis cluster"),
		form.Choice(text("type", "Type", "What the key holds. By default a string of JSON"), "string", "list", "hash"),
		key,
	)
}

func sqlFields() []form.Field {
	table := text("table", "Table", "A table or a view, perhaps with its schema")
	table.Component = map[string]any{"requiredUnless": "query"}
	return of("sql")(
		form.Required(form.Choice(text("driver", "Database", "The kind of database"), "postgres", "mysql", "sqlite")),
		form.Required(text("dsn", "DSN", "postgres://user:password@host/database, user:password@tcp(host:3306)/database, or the path of a SQLite file")),
		table,
		text("query", "Query", "In place of the table: a SELECT with no parameters"),
		field("markFloats", "bool", "Mark floats", "Writes a whole float as 21.0, so that it is told from an integer"),
	)
}

// linkedFields are those of the sources that bring their own.
func linkedFields() (fields []form.Field) {
	for _, name := range slices.Sorted(maps.Keys(remote.Kinds)) {
		if own := remote.Kinds[name].Fields; own != nil {
			fields = append(fields, of(name)(own()...)...)
		}
	}
	return fields
}

// of returns a function that limits fields to the tables of some sources.
func of(sources ...string) func(...form.Field) []form.Field {
	return func(fields ...form.Field) []form.Field { return form.When("source", sources, fields...) }
}

func text(name, label, desc string) form.Field { return field(name, "string", label, desc) }

func field(name, typeName, label, desc string) form.Field {
	return form.Field{Name: name, Type: typeName, Label: label, Desc: desc}
}
