package sparkplug

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/weirsql/weir/components/streamdecode/internal/unpack"
)

// The messages Payload, Payload.Metric and Payload.Template of Sparkplug B's schema.
const (
	payloadLayout  layout = "vbvbb"
	metricLayout   layout = "bvvvvvvbbvv48vbbbbb"
	templateLayout layout = "bbbbv"
)

// metricsField is the same in a payload and in a template.
const metricsField = 2

// optional is a number that a message may leave out.
type optional struct {
	n     uint64
	isSet bool
}

func some(n uint64) optional { return optional{n, true} }

func (o optional) or(other optional) optional {
	if o.isSet {
		return o
	}
	return other
}

// message is a payload whose metrics are yet to be read.
type message struct {
	encoded []byte
	// time counts milliseconds since 1970, as every time in Sparkplug does.
	time, seq  optional
	uuid, body []byte
}

var errNoFields = errors.New("the payload is empty, or has no field of Sparkplug B")

func parseMessage(encoded []byte) (message, error) {
	const timeField, seqField, uuidField, bodyField = 1, 3, 4, 5
	m, hasFields := message{encoded: encoded}, false
	err := payloadLayout.each(encoded, func(f field) error {
		hasFields = true
		switch f.number {
		case timeField:
			m.time = some(f.bits)
		case seqField:
			m.seq = some(f.bits)
		case uuidField:
			m.uuid = f.bytes
		case bodyField:
			m.body = f.bytes
		}
		return nil
	})
	if err == nil && !hasFields {
		err = errNoFields
	}
	if m.seq.n > math.MaxUint8 { // it is no place in the sequence, but the metrics are still good
		m.seq = optional{}
	}
	return m, err
}

// openMessage is parseMessage that also opens the envelope in which Eclipse Tahu compresses a payload.
func openMessage(encoded []byte) (message, error) {
	m, err := parseMessage(encoded)
	if err != nil || string(m.uuid) != "SPBV1.0_COMPRESSED" {
		return m, err
	}
	algorithm, err := m.find("algorithm")
	if err != nil {
		return m, err
	}
	method, isKnown := compressions[strings.ToUpper(string(algorithm.bytes))]
	if !isKnown {
		return m, fmt.Errorf("the payload is compressed with %.40q, and not with DEFLATE or GZIP", algorithm.bytes)
	}
	inner, err := unpack.ByName[method](m.body)
	if err != nil {
		return m, fmt.Errorf("the compressed body: %w", err)
	}
	return parseMessage(inner)
}

var compressions = map[string]string{"": "zlib", "DEFLATE": "zlib", "GZIP": "gzip"}

// find returns the value of the metric with a name, which is absent if there is none.
func (m *message) find(name string) (found wireValue, err error) {
	err = eachMetric(payloadLayout, m.encoded, func(candidate metric) error {
		if string(candidate.name) == name {
			found = candidate.value
		}
		return nil
	})
	return found, err
}

// bdSeq returns the number of the edge node's connection, by which a death is matched to its birth.
func (m *message) bdSeq() (optional, error) {
	v, err := m.find("bdSeq")
	return optional{v.bits, v.isInteger()}, err
}

// metric borrows from its message.
type metric struct {
	name         []byte
	alias, time  optional
	datatype     datatype
	isHistorical bool
	properties   []byte
	value        wireValue
}

// eachMetric visits those of a payload or a template.
func eachMetric(of layout, encoded []byte, visit func(metric) error) error {
	return of.each(encoded, func(f field) error {
		if f.number != metricsField {
			return nil
		}
		m, err := parseMetric(f.bytes)
		if err != nil {
			return err
		}
		return visit(m)
	})
}

func parseMetric(encoded []byte) (m metric, err error) {
	const nameField, aliasField, timeField, typeField, historicalField, nullField, propertiesField, firstValueField = 1, 2, 3, 4, 5, 7, 9, 10
	isNull := false
	err = metricLayout.each(encoded, func(f field) error {
		switch f.number {
		case nameField:
			m.name = f.bytes
		case aliasField:
			m.alias = some(f.bits)
		case timeField:
			m.time = some(f.bits)
		case typeField:
			m.datatype = datatype(f.bits)
		case historicalField:
			m.isHistorical = f.bits != 0
		case nullField:
			isNull = f.bits != 0
		case propertiesField:
			m.properties = f.bytes
		}
		if f.number >= firstValueField {
			m.value = wireValue{inInt + carrier(f.number-firstValueField), f.bits, f.bytes}
		}
		return nil
	})
	if isNull {
		m.value = wireValue{}
	}
	return m, err
}

// isDefinition reports whether a template only describes a type, and so holds no readings.
func isDefinition(template []byte) (is bool, err error) {
	const definitionField = 5
	err = templateLayout.each(template, func(f field) error {
		if f.number == definitionField {
			is = f.bits != 0
		}
		return nil
	})
	return is, err
}
