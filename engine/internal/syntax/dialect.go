package syntax

// Dialect is the SQL that a text is written in.
type Dialect string

// The dialects. The zero value is Weir's own SQL.
const (
	Weir    Dialect = ""
	EKuiper Dialect = "ekuiper"
)
