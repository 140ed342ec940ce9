package main

import (
	"fmt"

	"github.com/weirsql/weir/cmd/weir/internal/output"
	"github.com/weirsql/weir/components/metrics"
)

// summarizeSink says in one line what a sink has done in this run.
func summarizeSink(sink metrics.Sink) string {
	summary := counted(sink.Written, "row") + " written"
	if sink.Refused > 0 {
		summary += fmt.Sprintf(", %d refused", sink.Refused)
	}
	if sink.Repeats > 0 {
		summary += fmt.Sprintf(", %s passed over", counted(sink.Repeats, "repeat"))
	}
	if sink.FailedWrites > 0 {
		summary += fmt.Sprintf("; %s, the last: %s", counted(sink.FailedWrites, "failed write"), output.Printable(sink.LastError))
	}
	return summary
}
