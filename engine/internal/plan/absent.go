package plan

import "strings"

// unsupportedFunctions are part of the dialect, and should not be reported as misspelt.
var unsupportedFunctions = strings.Fields(`time_weighted_avg time_where
	window_final json_path_query meta`)

// absentFunctions says what to write for those of standard SQL that need rows still to come.
var absentFunctions = map[string]string{
	"lead":       "use lag on the later row, or NEXT in MATCH_RECOGNIZE",
	"rank":       "use row_number, or ORDER BY and LIMIT on a window's results",
	"dense_rank": "use row_number, or ORDER BY and LIMIT on a window's results",
}
