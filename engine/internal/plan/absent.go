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
	"percentile_disc":     "percentile(x, p) gives the value at floor(p × (n − 1)), which can be one before the nearest rank; percentile_cont interpolates",
	"split_value":         "write split_part(s, separator, n + 1), which counts from 1, or split(s, separator)[n]",
	"cot":                 "write 1 / tan(x)",
	"object_size":         "write length(o)",
	"element_at":          "write a[i]",
	"array_create":        "write [a, b]",
	"array_cardinality":   "array_length(a) counts every element, and array_length(json_path_query(a, '$[? @ != null]')) those that are not NULL",
	"array_contains_any":  "write array_length(array_intersect(a, b)) > 0",
	"array_last_position": "use CROSS JOIN UNNEST(a) WITH ORDINALITY AS t(x, i), which counts from 1",
	"array_positions":     "use CROSS JOIN UNNEST(a) WITH ORDINALITY AS t(x, i), which counts from 1",
	"array_map":           "use CROSS JOIN UNNEST(a) AS t(x), and an aggregate or an expression over x",
	"array_flatten":       "write json_path_query(a, '$[*][*]') for an array of arrays",
	"day_of_week":         "write dayofweek(t) + 1 for Sunday as 1",
	"day_name":            "write date_format(t, 'Monday')",
	"month_name":          "write date_format(t, 'January')",
	"date_calc":           "write t + INTERVAL '1h30m', or date_add(t, n, unit)",
	"last_day":            "write date_sub(date_add(date_trunc('month', t), 1, 'month'), 1, 'day')",
	"tstamp":              "now() is a timestamp, and date_diff(now(), 0, 'millisecond') its milliseconds since 1970",
	"event_time":          "read the field that TIMESTAMP names or, on arrival time, now()",
	"mqtt":                "meta(key) reads the message's metadata",
	"rule_id":             "meta(key) reads the message's metadata",
	"newuuid":             "a query gives the same results on a replay; number them with row_number()",
	"last_hit_count":      "write row_number() - 1 in SELECT",
	"last_agg_hit_count":  "write row_number() - 1 in SELECT",
	"last_hit_time":       "use lag on the time, in SELECT",
	"last_agg_hit_time":   "use lag on the time, in SELECT",
	"get_keyed_state":     "join a table",
	"compress":            "use a node of the rule chain, before or after the query",
	"decompress":          "use a node of the rule chain, before or after the query",
	"delay":               "use a node of the rule chain, before or after the query",
}
