package formats

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weirsql/weir/components/streamdecode/internal/payload"
)

// EdgeXProperties are those of an event that become metadata, and can be columns too.
var EdgeXProperties = []string{"id", "deviceName", "profileName", "sourceName", "origin", "tags"}

// EdgeX makes one row of an event, with the given properties and a column for
// each resource. The event may be bare, in a request, or in a message bus's envelope.
// With fullMetadata, the metadata also has what each reading says of itself.
func EdgeX(properties []string, fullMetadata bool) Func {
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
			if reading.resourceName == "" && hasOneElement(event.Get("readings")) {
				// With EDGEX_OPTIMIZE_EVENT_PAYLOAD, a sole reading leaves out a name that is its source's.
				reading.resourceName = metadata["sourceName"]
			}
			value, err := reading.typed()
			if err == nil && slices.Contains(properties, reading.resourceName) {
				err = errors.New("metaFields makes a column of that name too")
			}
			if err != nil {
				return Decoded{}, fmt.Errorf("the reading %.100q: %w", reading.resourceName, err)
			}
			row.Set(reading.resourceName, value)
			if row.Err() != nil {
				break
			}
			putMetadata(metadata, reading.resourceName+".units", reading.units)
			putMetadata(metadata, reading.resourceName+".mediaType", reading.mediaType)
			putMetadata(metadata, reading.resourceName+".tags", reading.tags)
			if string(reading.origin) != metadata["origin"] {
				putMetadata(metadata, reading.resourceName+".origin", reading.origin)
			}
			if fullMetadata {
				for _, name := range []string{"id", "origin", "deviceName", "profileName", "valueType"} {
					putMetadata(metadata, reading.resourceName+"."+name, element.Get(name))
				}
			}
		}
		rows, err := row.Value()
		return Decoded{Rows: rows, Metadata: metadata}, err
	}
}

func hasOneElement(array payload.Value) bool {
	count := 0
	for range array.Elements() {
		count++
	}
	return count == 1
}

func putMetadata(metadata map[string]string, key string, value payload.Value) {
	if text := value.Text(); text != "" && !value.IsEmpty() {
		metadata[key] = text
	}
}

func edgexEvent(content []byte, metadata map[string]string) (*payload.Row, error) {
	object, err := edgexObject(content)
	if err != nil {
		return nil, err
	}
	// An event may have extensions, with any names.
	if envelope := parseEnvelope(object); envelope.isPresent() && !object.Get("readings").IsArray() {
		putMetadata(metadata, "correlationID", envelope.correlationID)
		object, err = envelope.open()
	}
	if err == nil && object.Get("event") != nil && !object.Get("readings").IsArray() {
		object, err = takeApart(object.Get("event"))
	}
	if err == nil && !object.Get("readings").IsArray() {
		err = errors.New("the payload is no EdgeX event: it has no list of readings")
	}
	return object, err
}

// edgexEnvelope is what a message bus wraps an event in.
type edgexEnvelope struct{ payload, errorCode, correlationID payload.Value }

// parseEnvelope ignores the case of keys, as EdgeX does. Version 2 writes them with capitals.
func parseEnvelope(object *payload.Row) (e edgexEnvelope) {
	for name, value := range object.Fields() {
		switch {
		case strings.EqualFold(name, "payload"):
			e.payload = value
		case strings.EqualFold(name, "errorCode"):
			e.errorCode = value
		case strings.EqualFold(name, "correlationID"):
			e.correlationID = value
		}
	}
	return e
}

func (e *edgexEnvelope) isPresent() bool { return e.payload != nil || e.errorCode != nil }

func (e *edgexEnvelope) holdsError() bool {
	if e.errorCode.IsNull() {
		return false
	}
	code, err := strconv.ParseFloat(e.errorCode.Text(), 64)
	return err != nil || code != 0
}

func (e *edgexEnvelope) open() (*payload.Row, error) {
	content, err := []byte(e.payload), error(nil)
	if e.payload.IsText() {
		content, err = base64.StdEncoding.DecodeString(e.payload.Text())
	}
	switch {
	case e.holdsError():
		if err != nil || !utf8.Valid(content) { // version 4 sends the error as plain text
			content = []byte(e.payload.Text())
		}
		return nil, fmt.Errorf("the envelope has the errorCode %.20s: %.200q", e.errorCode, content)
	case err != nil:
		return nil, fmt.Errorf("the envelope's payload is not base64: %w", err)
	case e.payload.IsText():
		return edgexObject(content)
	}
	return takeApart(e.payload)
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
