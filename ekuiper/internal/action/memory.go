package action

import "strings"

func memorySink(a *action) Node {
	// A rule takes the rows of a topic one by one, however they were sent.
	topic := a.Required("topic")
	s := settings{"topic": topic, "split": true}
	opField, keyField := a.String("rowkindField", ""), a.String("keyField", "")
	if opField != "" && keyField == "" {
		a.Failf("keyField", "is required when rowkindField is set")
	}
	if opField != "" {
		s["metadata"] = map[string]string{"opField": opField, "keyField": keyField}
	}
	node := a.withRows("x/streamPublish", s)
	// So a batch would only delay them, and nothing sees the order of their fields.
	for _, key := range []string{"batchSize", "batchBy", "linger", "sortKeys"} {
		delete(s, key)
	}
	// eKuiper reads what a template gives as JSON, all of whose numbers are floats.
	set(s, "typedNumbers", a.MarksFloats && s["dataTemplate"] == nil)
	if s["dataTemplate"] == nil && s["dataField"] == nil && !strings.Contains(topic, "{{") {
		s["each"] = "row"
		delete(s, "rowsApart")
	}
	return node
}
