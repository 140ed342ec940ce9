package trial

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirsql/weir/engine"
)

// Timeline is an [engine.Timeline] as the API gives it. Its times are milliseconds since 1970.
type Timeline struct {
	EventTime bool             `json:"eventTime"`
	Rows      []timelineRow    `json:"rows"`
	Windows   []timelineWindow `json:"windows"`
	Results   []timelineResult `json:"results"`
}

type timelineRow struct {
	Index     int         `json:"index"`
	Time      json.Number `json:"time,omitempty"`
	Watermark json.Number `json:"watermark,omitempty"`
	Fate      string      `json:"fate"`
	Stream    string      `json:"stream,omitempty"`
	Key       string      `json:"key,omitempty"`
	Data      string      `json:"data"`
	Windows   []int       `json:"windows"`
}

type timelineWindow struct {
	Start      json.Number `json:"start"`
	End        json.Number `json:"end"`
	Key        string      `json:"key,omitempty"`
	FiredAfter *int        `json:"firedAfter,omitempty"`
	Flushed    bool        `json:"flushed,omitempty"`
}

type timelineResult struct {
	After  int  `json:"after"`
	Window *int `json:"window,omitempty"`
}

// mostShownBytes is how much of each row a timeline holds.
const mostShownBytes = 1 << 10

func (r *run) describe(recorded engine.Timeline) *Timeline {
	t := &Timeline{EventTime: recorded.OnEventTime, Rows: []timelineRow{}, Windows: []timelineWindow{}, Results: []timelineResult{}}
	for i, row := range recorded.Rows {
		text := r.rows[i].Row
		t.Rows = append(t.Rows, timelineRow{
			Index: i, Time: millis(row.Time), Watermark: millis(row.Watermark), Fate: fateOf(row), Stream: r.rows[i].Stream, Key: row.Key,
			Data: strings.ToValidUTF8(string(text[:min(len(text), mostShownBytes)]), ""), Windows: append([]int{}, row.Windows...),
		})
	}
	for _, w := range recorded.Windows {
		window := timelineWindow{Start: millis(w.Start), End: millis(w.End), Key: w.Key}
		if w.Fired {
			window.FiredAfter = &w.FiredAfter
			window.Flushed = w.Flushed
		}
		t.Windows = append(t.Windows, window)
	}
	if r.final != nil { // its rows are not the changes that were recorded, and come at the end
		t.Results = slices.Repeat([]timelineResult{{After: len(r.rows) - 1}}, len(r.output.results))
		return t
	}
	for _, recordedResult := range recorded.Results {
		result := timelineResult{After: recordedResult.After}
		if recordedResult.Window >= 0 {
			result.Window = &recordedResult.Window
		}
		t.Results = append(t.Results, result)
	}
	return t
}

func fateOf(row engine.TimelineRow) string {
	switch {
	case row.Rejected == engine.ReasonLate:
		return "late"
	case row.Rejected != "":
		return "rejected"
	case !row.Used:
		return "filtered"
	case row.Matched:
		return "matched"
	default:
		return "used"
	}
}

// millis is empty for the zero Time. It keeps microseconds, which a float64 still holds.
func millis(t time.Time) json.Number {
	if t.IsZero() {
		return ""
	}
	return json.Number(strconv.FormatFloat(float64(t.UnixMicro())/1000, 'f', -1, 64))
}
