package formats

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// EdgeXProperties are those of an event that become metadata, and can be columns too.
var EdgeXProperties = []string{"id", "deviceName", "profileName", "sourceName", "origin", "tags"}

// EdgeX makes one row of an event, with the given properties and a column for
// each resource. The event may be bare, in a request, or in a message bus's envelope.
func EdgeX(properties []string) Func {
	return func(content []byte) (Decoded, error) {
		metadata := map[string]string{}
		event, err := edgexEvent(content, metadata)
		if err != nil {
			return Decoded{}, err
		}
		var row payload.Row
		for _, name := range properties {
			row.Set(name, event.Get(name))
		}
		for _, name := range EdgeXProperties {
			putMetadata(metadata, name, event.Get(name))
		}
		for element := range event.Get("readings").Elements() {
			reading := parseReading(element)
			value, err := reading.typed()
			if err == nil && slices.Contains(properties, reading.resourceName) {
				err = errors.New("metaFields makes a column of that name too")
			}
			if err != nil {
				return Decoded{}, fmt.Errorf("the reading %.100q: %w", reading.resourceName, err)
			}
			if row.Set(reading.resourceName, value); row.Err() != nil {
				break
			}
			putMetadata(metadata, reading.resourceName+".units", reading.units)
			putMetadata(metadata, reading.resourceName+".mediaType", reading.mediaType)
			putMetadata(metadata, reading.resourceName+".tags", reading.tags)
			if string(reading.origin) != metadata["origin"] {
				putMetadata(metadata, reading.resourceName+".origin", reading.origin)
			}
		}
		rows, err := row.Value()
		return Decoded{Rows: rows, Metadata: metadata}, err
	}
}

func putMetadata(metadata map[string]string, key string, value payload.Value) {
	if text := value.Text(); text != "" && !value.IsEmpty() {
		metadata[key] = text
	}
}

func edgexEvent(content []byte, metadata map[string]string) (*payload.Row, error) {
	object, err := edgexObject(content)
	if err == nil && (object.Get("payload") != nil || object.Get("errorCode") != nil) {
		putMetadata(metadata, "correlationID", object.Get("correlationID"))
		object, err = openEnvelope(object)
	}
	if err == nil && object.Get("event") != nil {
		object, err = takeApart(object.Get("event"))
	}
	if err == nil && !object.Get("readings").IsArray() {
		err = errors.New("the payload is no EdgeX event: it has no list of readings")
	}
	return object, err
}

func openEnvelope(envelope *payload.Row) (*payload.Row, error) {
	inner := envelope.Get("payload")
	content, err := []byte(inner), error(nil)
	if inner.IsText() {
		content, err = base64.StdEncoding.DecodeString(inner.Text())
	}
	switch code := envelope.Get("errorCode"); {
	case !code.IsNull() && code.Text() != "0":
		return nil, fmt.Errorf("the envelope has the errorCode %.20s: %.200q", code, content)
	case err != nil:
		return nil, fmt.Errorf("the envelope's payload is not base64: %w", err)
	case inner.IsText():
		return edgexObject(content)
	}
	return takeApart(inner)
}

// edgexObject reads JSON or CBOR. Only an envelope says which, but no JSON starts as a CBOR map does.
func edgexObject(content []byte) (*payload.Row, error) {
	decode := JSON
	if len(content) > 0 && content[0]>>5 == cborMap {
		decode = CBOR
	}
	decoded, err := decode(content)
	if err != nil {
		return nil, err
	}
	return takeApart(decoded.Rows)
}

func takeApart(object payload.Value) (*payload.Row, error) {
	row := new(payload.Row)
	row.SetAll(object)
	return row, row.Err()
}
