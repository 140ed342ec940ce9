package translate

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

// decoders returns the settings of the x/streamDecode nodes between an endpoint and the query: none for plain JSON, and at most two.
func (s *stream) decoders(r reader) (decoders []settings) {
	first := settings{}
	switch {
	case r.decoding != nil:
		maps.Copy(first, r.decoding)
	case !r.givesRows:
		first = s.decoding("FORMAT", s.format, s.statement.Options["SCHEMAID"], s.statement.Options["DELIMITER"])
	}
	set(first, "decompress", s.props.Choice("decompression", "", "gzip", "zlib", "flate", "zstd"))
	mergeField := s.props.String("mergeField", "")
	if s.interval > 0 && !r.paces {
		first["interval"] = s.interval.String()
		set(first, "mergeField", mergeField)
	} else if mergeField != "" {
		s.props.Notef("mergeField", "has no effect without an interval that limits the rate, as in eKuiper")
	}
	s.props.Refuse("merger", "it names one of eKuiper's plugins, so use mergeField")
	if r.endpoint != spoolType && s.props.Duration("sendInterval", 0) > 0 {
		s.props.Failf("sendInterval", "cannot be carried over: only a file's rows can be paced, so leave it out")
	}
	if len(first) > 0 {
		decoders = append(decoders, first)
	}
	if second := s.payloadDecoding(); second != nil {
		decoders = append(decoders, second)
	}
	return decoders
}

// payloadDecoding returns the settings that decode a field of each row, or nil.
func (s *stream) payloadDecoding() settings {
	format, schemaID, delimiter := s.props.String("payloadFormat", ""), s.props.String("payloadSchemaId", ""), s.props.String("payloadDelimiter", "")
	if format == "" {
		s.props.Accept("payloadField", "payloadBatchField") // eKuiper decodes neither without a format
		return nil
	}
	second := s.decoding("payloadFormat", strings.ToLower(format), schemaID, delimiter)
	second["payloadField"] = s.props.Required("payloadField")
	set(second, "payloadList", s.props.String("payloadBatchField", ""))
	return second
}

// decoding returns the settings for one of eKuiper's formats. key is the option that names it.
func (s *stream) decoding(key, format, schemaID, delimiter string) settings {
	switch format {
	case "json":
		return settings{}
	case "binary":
		field := "self"
		if key == "FORMAT" && len(s.statement.Fields) > 0 {
			field = s.statement.Fields[0].Name
		}
		return settings{"format": "bytes", "fields": []string{field}}
	case "delimited":
		decoding := settings{"format": "split", "delimiter": cmp.Or(delimiter, ",")}
		if fields := s.props.Strings("fields"); len(fields) > 0 {
			decoding["fields"] = fields
		}
		s.props.Accept("hasHeader") // eKuiper reads it only to write
		return decoding
	case "urlencoded":
		return settings{"format": "urlencoded"}
	case "protobuf":
		return s.protobuf(key, schemaID)
	case "custom":
		s.props.Failf(key, "is custom, which needs one of eKuiper's plugins: use binary, and take the bytes apart in SQL or in a JavaScript function")
	default:
		s.props.Failf(key, "is %.40q, and must be json, binary, delimited, protobuf or urlencoded", format)
	}
	return settings{}
}

func (s *stream) protobuf(key, schemaID string) settings {
	name, message, _ := strings.Cut(schemaID, ".")
	if _, exists := s.catalog.Schemas[name]; !exists || message == "" {
		s.props.Failf(key, "is protobuf, so its schema id must name a schema that exists and one of its messages, such as plant.Reading, and not %.80q", schemaID)
	}
	return settings{"format": "protobuf", "protoFile": s.resolve(key, path.Join(props.Schemas, name+".proto")), "schemaId": message, "enumNumbers": true}
}

// resolve returns the place of a file in the data folder. key is the option that names it.
func (s *stream) resolve(key, path string) string {
	resolved, err := s.place.Data.Resolve(path)
	if err != nil {
		s.props.Failf(key, "%w", err)
	}
	return resolved
}
