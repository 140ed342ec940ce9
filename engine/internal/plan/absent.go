package plan

// absentFunctions says what to write in place of functions that other dialects have.
var absentFunctions = map[string]string{
	// Standard SQL's, which need rows still to come.
	"lead": "use lag on the later row, or NEXT in MATCH_RECOGNIZE",

	// Those of other databases.
	"time_bucket": "write GROUP BY TumblingWindow('1m'), and select window_start()",
	"mean":        "write avg",
	"derivative":  "write rate(x)",
	"difference":  "write x - lag(x), or increase(x) for a counter",
	"integral":    "write time_weighted_avg(x) * time_where(x IS NOT NULL), in units of x times seconds",

	// ksqlDB's, which go by arrival alone.
	"earliest_by_offset": "write first_value(x), or first_n(x, n), which go by time and then arrival",
	"latest_by_offset":   "write last_value(x), or last_n(x, n), which go by time and then arrival",
	"collect_list":       "write collect, or array_agg to keep NULL",
	"collect_set":        "write deduplicate",

	// eKuiper's. Those that differ from ours only in name are accepted, in package scalar.
	"array_positions":    "use CROSS JOIN UNNEST(a) WITH ORDINALITY AS t(x, i), which counts from 1",
	"event_time":         "read the field that TIMESTAMP names or, on arrival time, now()",
	"mqtt":               "meta(key) reads the message's metadata",
	"rule_id":            "write the id as text or, in a chain, as a variable",
	"last_agg_hit_count": "write row_number() - 1 in SELECT",
	"last_agg_hit_time":  "use lag on the time, in SELECT",
	"get_keyed_state":    "join a table",
	"delay":              "use a node of the rule chain, before or after the query",
}
