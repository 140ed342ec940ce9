package sparkplug

import (
	"cmp"
	"fmt"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// mostNameBytes bounds the work for a metric, whose few bytes can stand for a long name by an alias or a template.
const mostNameBytes = 1024

var errLongName = payload.LimitError(fmt.Sprintf("a metric's name is over the limit of %d bytes", mostNameBytes))

// rows writes those of one message.
type rows struct {
	payload.Writer
	*step
	// roomForBirth ends the reading of a birth that could never be kept.
	roomForBirth int64
	// path is the name of the metric at hand. A member of a template has its instance's name in front.
	path []byte

	unresolved      int
	firstUnresolved error
}

// write also fills in the birth, if the message is one.
func (r *rows) write(m *message) (payload.Value, error) {
	r.Open('[')
	if r.view.missed > 0 {
		r.begin("gap", "", r.time)
		r.Name("missed")
		r.Uint(uint64(r.view.missed))
		r.Close('}')
	}
	switch {
	case r.view.isStale:
	case r.kind == nodeDeath, r.kind == deviceDeath:
		r.death(r.device)
		for _, device := range r.view.orphans {
			r.death(device)
		}
	default:
		r.Fail(r.metrics(payloadLayout, m.encoded, scope{time: m.time}))
		r.body(m)
	}
	r.Close(']')
	return r.Value()
}

// begin opens a row, and writes the columns that all have.
func (r *rows) begin(event, device string, time optional) {
	r.Open('{')
	r.text("event", event)
	r.text("groupId", r.group)
	r.text("nodeId", r.node)
	r.text("deviceId", device)
	r.Name("time")
	writeTime(&r.Writer, time)
}

func (r *rows) text(column, text string) {
	r.Name(column)
	r.Text([]byte(text))
}

func (r *rows) death(device string) {
	r.begin("death", device, r.time)
	r.Close('}')
}

func (r *rows) body(m *message) {
	if len(m.body) == 0 {
		return
	}
	r.begin("body", r.device, m.time)
	r.Name("raw")
	r.Bytes(m.body)
	r.Close('}')
}

// scope is what metrics take from the payload or the template that they are in.
type scope struct {
	// prefix is how much of the path their names start with.
	prefix       int
	depth        int
	time         optional
	isHistorical bool
}

func (r *rows) metrics(of layout, encoded []byte, in scope) error {
	if in.depth > payload.MaxDepth {
		return payload.ErrTooDeep
	}
	return eachMetric(of, encoded, func(m metric) error {
		m.time, m.isHistorical = m.time.or(in.time), m.isHistorical || in.isHistorical
		r.Fail(r.metric(&m, in))
		return r.Err()
	})
}

func (r *rows) metric(m *metric, in scope) error {
	name := r.resolve(m, in.prefix)
	if len(name) > mostNameBytes {
		return errLongName
	}
	if r.kind.isBirth() && name != nil {
		r.birth.add(definition{string(name), m.alias, m.datatype})
		if r.birth.bytes > r.roomForBirth {
			return ErrFull
		}
	}
	switch {
	case name == nil:
		r.unresolvedRow(m, nil, "no birth has given its alias to one metric")
	case m.datatype == typeUnknown && m.value.carrier != absent:
		r.unresolvedRow(m, name, "no birth has given its datatype")
	case !m.value.fits(m.datatype):
		r.unresolvedRow(m, name, "its value is not of its datatype, "+m.datatype.String())
	case !m.value.isReadable(m.datatype):
		r.unresolvedRow(m, name, "its text is not UTF-8")
	case m.value.carrier == inTemplate:
		return r.members(m, in.depth)
	default:
		r.reading(m, name)
	}
	return nil
}

// resolve gives m the datatype that it left out, and returns its whole name, or nil if that is unknown.
func (r *rows) resolve(m *metric, prefix int) []byte {
	born := r.view.birth
	if r.kind.isBirth() {
		born = nil // a device's former birth says nothing of this one
	}
	r.path = r.path[:prefix]
	var declared datatype
	if len(m.name) > 0 {
		r.path = append(r.path, m.name...)
		declared = born.typeOf(r.path)
	} else {
		d := born.aliased(m.alias)
		if d.name == "" || len(d.name) < prefix || d.name[:prefix] != string(r.path) {
			return nil
		}
		r.path = append(r.path, d.name[prefix:]...)
		declared = d.datatype
	}
	m.datatype = cmp.Or(m.datatype, declared, evidentTypes[m.value.carrier])
	return r.path
}

// members writes a row for each metric of a template's instance.
func (r *rows) members(instance *metric, depth int) error {
	describesType, err := isDefinition(instance.value.bytes)
	if err != nil || describesType {
		return err
	}
	r.path = append(r.path, '/')
	return r.metrics(templateLayout, instance.value.bytes, scope{len(r.path), depth + 1, instance.time, instance.isHistorical})
}

func (r *rows) reading(m *metric, name []byte) {
	event := "data"
	if r.kind.isBirth() {
		event = "birth"
	}
	r.begin(event, r.device, m.time)
	r.Name("metric")
	r.Text(name)
	r.Name("value")
	writeValue(&r.Writer, m.datatype, m.value)
	r.text("datatype", m.datatype.String())
	r.end(m)
}

// unresolvedRow has no column value, so that a number which may be wrong is never taken for a reading. name may be nil.
func (r *rows) unresolvedRow(m *metric, name []byte, cause string) {
	r.unresolved++
	if r.firstUnresolved == nil {
		r.firstUnresolved = fmt.Errorf("a metric from the edge node %s/%s: %s", r.group, r.node, cause)
	}
	r.begin("unresolved", r.device, m.time)
	if name != nil {
		r.Name("metric")
		r.Text(name)
	}
	if m.alias.isSet {
		r.Name("alias")
		r.Uint(m.alias.n)
	}
	if !m.value.isReadable(typeUnknown) {
		m.value.carrier = inBytes // so that raw keeps every byte
	}
	r.Name("raw")
	writeRaw(&r.Writer, m.value)
	r.text("cause", cause)
	r.end(m)
}

// end closes a metric's row.
func (r *rows) end(m *metric) {
	r.Name("historical")
	r.Bool(m.isHistorical)
	if len(m.properties) > 0 {
		r.Name("properties")
		writeProperties(&r.Writer, m.properties)
	}
	r.Close('}')
}
