package stream

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/engine"
)

// doubts are the signs that a query does not fit its rows: fields that none has had, and values of the wrong type.
type doubts struct {
	// ofBatches sums up the pipelines of a batch query, of which there are many.
	ofBatches engine.Stats
	// What has been logged: each missing field once, and so many values for each expression.
	missing map[[2]string]bool
	invalid map[string]int64
}

// addBatch takes the counts of one message, with the fields that its pipeline has not seen.
func (d *doubts) addBatch(batch *engine.Stats) {
	all := &d.ofBatches
	if batch.Used+batch.Filtered == 0 {
		return
	}
	if all.In == 0 {
		all.MissingFields = batch.MissingFields
	}
	all.In += batch.In
	all.MissingFields = slices.DeleteFunc(all.MissingFields, func(field engine.MissingField) bool {
		return !slices.ContainsFunc(batch.MissingFields, func(other engine.MissingField) bool { return nameOf(other) == nameOf(field) })
	})
	for i := range all.MissingFields {
		all.MissingFields[i].Rows = all.In
	}
	for _, invalid := range batch.InvalidValues {
		if !slices.ContainsFunc(all.InvalidValues, func(other engine.InvalidValue) bool { return other.Expression == invalid.Expression }) {
			all.InvalidValues = append(all.InvalidValues, invalid)
		}
	}
}

func nameOf(field engine.MissingField) [2]string { return [2]string{field.Stream, field.Field} }

func (d *doubts) missingFields(running engine.Stats) []engine.MissingField {
	return slices.Concat(running.MissingFields, d.ofBatches.MissingFields)
}

// report logs what is new. totals are the node's counts of invalid values.
func (d *doubts) report(log *Log, running engine.Stats, totals map[string]int64) {
	for _, field := range d.missingFields(running) {
		if !d.missing[nameOf(field)] {
			if d.missing == nil {
				d.missing = map[[2]string]bool{}
			}
			d.missing[nameOf(field)] = true
			log.Warnf("%s", field)
		}
	}
	for _, invalid := range slices.Concat(running.InvalidValues, d.ofBatches.InvalidValues) {
		if more := totals[invalid.Expression] - d.invalid[invalid.Expression]; more > 0 {
			increase(&d.invalid, invalid.Expression, more)
			log.Note(fmt.Sprintf("values of the wrong type, or divisions by zero, in %s", invalid.Expression), int(more), errors.New("such as "+invalid.Example))
		}
	}
}

// forgetQuery follows a change of query.
func (d *doubts) forgetQuery() { d.ofBatches, d.missing = engine.Stats{}, nil }
