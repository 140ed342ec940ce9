package body

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/weirsql/weir/internal/rawjson"
	"github.com/weirsql/weir/internal/sink"
)

// EdgeX is the keys of the format edgex.
type EdgeX struct {
	DeviceName  string            `json:"deviceName" label:"Device" desc:"By default, weir"`
	ProfileName string            `json:"profileName" label:"Device profile" desc:"By default, weir"`
	SourceName  string            `json:"sourceName" label:"Source name" desc:"By default, weir"`
	MessageType string            `json:"messageType" label:"Message type" desc:"event, as an application service sends and by default, or request, as a device service does"`
	Envelope    string            `json:"envelope" label:"Envelope" desc:"v4, which is the default, v3 with the payload in base64, or none"`
	ValueTypes  map[string]string `json:"valueTypes" label:"Value types" desc:"EdgeX's type for some columns, such as Int32. Any other number is a Float64"`
	Metadata    string            `json:"metadata" label:"Metadata column" desc:"A column whose object overrides the properties of the event and its readings"`
}

// edgexVersion is what EdgeX 3 and 4 both call their API.
const edgexVersion = "v3"

type edgexEvent struct {
	APIVersion string `json:"apiVersion"`
	ID         string `json:"id"`
	Device     string `json:"deviceName"`
	Profile    string `json:"profileName"`
	Source     string `json:"sourceName"`
	// Origin is in Unix nanoseconds.
	Origin   int64           `json:"origin"`
	Readings []edgexReading  `json:"readings"`
	Tags     json.RawMessage `json:"tags,omitempty"`
}

type edgexReading struct {
	ID        string `json:"id"`
	Origin    int64  `json:"origin"`
	Device    string `json:"deviceName"`
	Resource  string `json:"resourceName"`
	Profile   string `json:"profileName"`
	ValueType string `json:"valueType"`
	// It has one of the three values.
	Value       *string         `json:"value,omitempty"`
	ObjectValue json.RawMessage `json:"objectValue,omitempty"`
	BinaryValue []byte          `json:"binaryValue,omitempty"`
	MediaType   string          `json:"mediaType,omitempty"`
}

type edgexRequest struct {
	APIVersion string      `json:"apiVersion"`
	RequestID  string      `json:"requestId"`
	Event      *edgexEvent `json:"event"`
}

type edgexEnvelope struct {
	APIVersion    string `json:"apiVersion"`
	ReceivedTopic string `json:"receivedTopic"`
	CorrelationID string `json:"correlationID"`
	RequestID     string `json:"requestID"`
	ErrorCode     int    `json:"errorCode"`
	Payload       any    `json:"payload"`
	ContentType   string `json:"contentType"`
}

func newEdgeX(c Config) (func([]*sink.Row) []byte, error) {
	f := c.EdgeX
	switch {
	case c.Gather:
		return nil, errors.New("gather cannot go with the format edgex, whose messages hold one event each")
	case !slices.Contains([]string{"", "event", "request"}, f.MessageType):
		return nil, fmt.Errorf("edgex.messageType is %.20q, and must be event or request", f.MessageType)
	case !slices.Contains([]string{"", "v4", "v3", "none"}, f.Envelope):
		return nil, fmt.Errorf("edgex.envelope is %.20q, and must be v4, v3 or none", f.Envelope)
	}
	for column, valueType := range f.ValueTypes {
		if !isEdgeXType(valueType) {
			return nil, fmt.Errorf("edgex.valueTypes has %.20q for %.40q, which is no type of EdgeX's, such as Int32, Float32Array or Binary", valueType, column)
		}
	}
	return f.encode, nil
}

// encode makes one event, with a reading for each column of each row.
func (f *EdgeX) encode(rows []*sink.Row) []byte {
	const unnamed = "weir"
	meta, now := f.metadataOf(rows), time.Now().UnixNano()
	event := &edgexEvent{
		APIVersion: edgexVersion, ID: cmp.Or(meta.text("id"), uuid.NewString()), Origin: cmp.Or(meta.origin(), now),
		Device:  cmp.Or(meta.text("deviceName"), f.DeviceName, unnamed),
		Profile: cmp.Or(meta.text("profileName"), f.ProfileName, unnamed),
		Source:  cmp.Or(meta.text("sourceName"), f.SourceName, unnamed),
		Tags:    meta.object("tags"),
	}
	for _, row := range rows {
		var readings []edgexReading
		readings, row.Refusal = f.readingsOf(row, event, meta, now)
		event.Readings = append(event.Readings, readings...)
	}
	var payload any = event
	if f.MessageType == "request" {
		payload = edgexRequest{edgexVersion, uuid.NewString(), event}
	}
	// Nothing here can fail, since the rows are valid JSON.
	if f.Envelope == "v3" {
		payload, _ = json.Marshal(payload)
	}
	if f.Envelope != "none" {
		payload = edgexEnvelope{APIVersion: edgexVersion, Payload: payload, ContentType: "application/json"}
	}
	body, _ := json.Marshal(payload)
	return body
}

func (f *EdgeX) readingsOf(row *sink.Row, event *edgexEvent, meta edgexMetadata, now int64) (readings []edgexReading, _ error) {
	for name, value := range rawjson.Members(row.JSON) {
		if name == f.Metadata || value[0] == 'n' {
			continue
		}
		own := metadataIn(meta.object(name))
		reading := edgexReading{
			ID: cmp.Or(own.text("id"), uuid.NewString()), Origin: cmp.Or(own.origin(), now), Resource: name,
			Device: cmp.Or(own.text("deviceName"), event.Device), Profile: cmp.Or(own.text("profileName"), event.Profile),
			ValueType: cmp.Or(own.text("valueType"), f.ValueTypes[name], edgexTypeOf(value)),
		}
		if reading.ValueType == edgexBinary {
			reading.MediaType = cmp.Or(own.text("mediaType"), "application/text")
		}
		if !reading.set(value) {
			return nil, fmt.Errorf("the column %.40q does not hold a value of EdgeX's type %.20s", name, reading.ValueType)
		}
		readings = append(readings, reading)
	}
	if len(readings) == 0 {
		return nil, errors.New("the row has no value, and an EdgeX event needs a reading")
	}
	return readings, nil
}

// edgexMetadata is the members of an object, as JSON. One of the wrong type counts as missing.
type edgexMetadata map[string][]byte

func (f *EdgeX) metadataOf(rows []*sink.Row) edgexMetadata {
	for _, row := range rows {
		if value := row.Field(f.Metadata); value != nil && value[0] == '{' {
			return metadataIn(value)
		}
	}
	return nil
}

func metadataIn(object []byte) edgexMetadata {
	if object == nil {
		return nil
	}
	return maps.Collect(rawjson.Members(object))
}

func (m edgexMetadata) text(name string) string {
	if value := m[name]; value != nil && value[0] == '"' {
		return rawjson.Unquote(value)
	}
	return ""
}

func (m edgexMetadata) object(name string) []byte {
	if value := m[name]; value != nil && value[0] == '{' {
		return value
	}
	return nil
}

func (m edgexMetadata) origin() int64 {
	nanoseconds, err := strconv.ParseInt(wholePart(cmp.Or(m.text("origin"), string(m["origin"]))), 10, 64)
	if err != nil {
		return 0
	}
	return nanoseconds
}
