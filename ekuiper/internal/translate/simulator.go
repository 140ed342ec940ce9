package translate

import (
	"encoding/json"
	"time"
)

func simulator(s *stream) reader {
	var rows []string // as text, in which RuleGo rounds no integer
	for _, row := range s.simulatedRows() {
		text, err := json.Marshal(row)
		if err != nil {
			s.props.Failf("data", "must be JSON: %w", err)
		}
		rows = append(rows, string(text))
	}
	if len(rows) == 0 {
		s.props.Failf("data", "must have at least one row")
	}
	r := reader{endpoint: "endpoint/streamSimulator", givesRows: true, paces: true}
	r.settings = settings{"rows": rows, "loop": s.props.Bool("loop", false), "topic": ""}
	if s.interval > 0 {
		r.settings["rate"] = float64(time.Second) / float64(s.interval)
	} else {
		r.settings["count"] = 1 // eKuiper pulls once
	}
	return r
}

func simulatorTable(s *stream) map[string]any {
	return settings{"source": "inline", "rows": append([]any{}, s.simulatedRows()...)}
}

func (s *stream) simulatedRows() []any {
	rows := s.props.List("data")
	for _, row := range rows {
		if _, isObject := row.(map[string]any); !isObject {
			s.props.Failf("data", "must be a list of objects")
			return nil
		}
	}
	return rows
}
