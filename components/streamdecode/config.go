package streamdecode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/internal/keys"
)

// config is the node's configuration. The form in RuleGo's editor is built from the tags.
type config struct {
	Interval      string `json:"interval" label:"Interval" desc:"Keeps only the latest message of each interval, such as 1s, and sends it on when the interval ends"`
	Key           string `json:"key" template:"true" label:"Key" desc:"With an interval, keeps the latest message for each key: a metadata key, a template such as ${metadata.topic}, or a field such as ${msg.device}"`
	MergeField    string `json:"mergeField" label:"Merge field" desc:"With an interval, keeps the latest row for each value of this field, and merges those rows into one"`
	MaxKeys       int    `json:"maxKeys" label:"Most keys" desc:"Keys that one interval may hold. Past that, a message with a new key is rejected. sparkplug: the edge nodes and devices that are remembered"`
	MaxStateBytes int64  `json:"maxStateBytes" label:"Most state, in bytes" desc:"Memory that one interval's messages may take. sparkplug: memory for births"`
	FlushOn       string `json:"flushOn" label:"Flush on" desc:"A message of this type ends the interval, and goes on undecoded"`

	Decompress string `json:"decompress" label:"Decompress" desc:"How the payload is compressed" component:"{\"type\":\"select\",\"options\":[{\"label\":\"none\",\"value\":\"\"},{\"label\":\"gzip\",\"value\":\"gzip\"},{\"label\":\"zlib\",\"value\":\"zlib\"},{\"label\":\"flate\",\"value\":\"flate\"},{\"label\":\"zstd\",\"value\":\"zstd\"}]}"`
	Format     string `json:"format" label:"Format" desc:"What the payload is, once decompressed" component:"{\"type\":\"select\",\"options\":[{\"label\":\"json\",\"value\":\"json\"},{\"label\":\"csv\",\"value\":\"csv\"},{\"label\":\"delimited\",\"value\":\"delimited\"},{\"label\":\"split\",\"value\":\"split\"},{\"label\":\"urlencoded\",\"value\":\"urlencoded\"},{\"label\":\"text\",\"value\":\"text\"},{\"label\":\"cbor\",\"value\":\"cbor\"},{\"label\":\"msgpack\",\"value\":\"msgpack\"},{\"label\":\"protobuf\",\"value\":\"protobuf\"},{\"label\":\"edgex\",\"value\":\"edgex\"},{\"label\":\"neuron\",\"value\":\"neuron\"},{\"label\":\"value\",\"value\":\"value\"},{\"label\":\"bytes\",\"value\":\"bytes\"},{\"label\":\"influx\",\"value\":\"influx\"},{\"label\":\"sparkplug\",\"value\":\"sparkplug\"}]}"`

	Delimiter    string   `json:"delimiter" label:"Delimiter" desc:"csv, delimited: the character between cells, or the word tab. By default it is detected under a header, and is otherwise a comma"`
	HasHeader    *bool    `json:"hasHeader" label:"Has a header" desc:"csv, delimited: whether a line names the columns. By default only csv has one, and only without fields"`
	HeaderLine   int      `json:"headerLine" label:"Header line" desc:"csv, delimited: the line that names the columns, from 1. By default it is detected"`
	Fields       []string `json:"fields" label:"Fields" desc:"csv, delimited: the names of the columns, where there is no header. text, value, bytes: the name of the one field"`
	Decimal      string   `json:"decimal" label:"Decimal mark" desc:"csv, delimited: the decimal mark of numbers" component:"{\"type\":\"select\",\"options\":[{\"label\":\"detect\",\"value\":\"\"},{\"label\":\"point\",\"value\":\"point\"},{\"label\":\"comma\",\"value\":\"comma\"}]}"`
	ProtoFile    string   `json:"protoFile" label:"Proto file" desc:"protobuf: the path of the .proto file"`
	SchemaID     string   `json:"schemaId" label:"Proto message" desc:"protobuf: the message's name, if the file has several"`
	ImportPaths  []string `json:"importPaths" label:"Proto import paths" desc:"protobuf: the folders where imports are looked for, after the file's own"`
	Precision    string   `json:"precision" label:"Precision" desc:"influx: the unit of timestamps: ns, us, ms or s. By default it is told from their size" component:"{\"type\":\"select\",\"options\":[{\"label\":\"ns\",\"value\":\"ns\"},{\"label\":\"us\",\"value\":\"us\"},{\"label\":\"ms\",\"value\":\"ms\"},{\"label\":\"s\",\"value\":\"s\"}]}"`
	MetaFields   []string `json:"metaFields" label:"Event fields" desc:"edgex: properties of the event that become columns, such as deviceName and origin"`
	EnumNumbers  bool     `json:"enumNumbers" label:"Enums as numbers" desc:"protobuf: gives an enum's number in place of its name"`
	FullMetadata bool     `json:"fullMetadata" label:"Full metadata" desc:"edgex: adds the id, origin, deviceName, profileName and valueType of every reading"`

	PayloadField string `json:"payloadField" label:"Payload field" desc:"The message is JSON, and this field of each row holds the payload, as base64 or text. Its fields take that one's place"`
	PayloadList  string `json:"payloadList" label:"Payload list" desc:"With a payload field: the array whose elements each have one. They are all merged into the row"`

	Schema []map[string]any `json:"schema" label:"Schema" desc:"Fields to convert and validate. Each has a name and a type (int, float, bool, string, time, array, map or any), and may have required and default"`
	Strict bool             `json:"strict" label:"Strict" desc:"Rejects a row with a field that the schema does not declare"`
}

func defaults() config { return config{Format: "json", MaxKeys: 200_000, MaxStateBytes: 16 << 20} }

func readConfig(configuration types.Configuration, warn func(string)) (*config, error) {
	for _, warning := range keys.UnknownToNode(configuration, keys.Of[config]()) {
		warn(warning)
	}
	c := new(config)
	if err := rulemaps.Map2Struct(keys.Restored[config](configuration), c); err != nil {
		return nil, err
	}
	switch {
	case c.MaxKeys < 0 || c.MaxStateBytes < 0 || c.HeaderLine < 0:
		return nil, errors.New("maxKeys, maxStateBytes and headerLine cannot be negative")
	case c.Interval == "" && (c.Key != "" || c.MergeField != ""):
		return nil, errors.New("key and mergeField need an interval")
	case c.PayloadList != "" && c.PayloadField == "":
		return nil, errors.New("payloadList needs a payloadField")
	case c.PayloadField != "" && strings.EqualFold(c.Format, sparkplugName):
		return nil, errors.New("payloadField cannot go with the format sparkplug")
	case c.Strict && len(c.Schema) == 0:
		return nil, errors.New("strict needs a schema")
	}
	usual := defaults()
	c.MaxKeys, c.MaxStateBytes = cmp.Or(c.MaxKeys, usual.MaxKeys), cmp.Or(c.MaxStateBytes, usual.MaxStateBytes)
	c.Format, c.Decompress = strings.ToLower(cmp.Or(c.Format, usual.Format)), strings.ToLower(c.Decompress)
	if c.Decompress == "none" { // as the editor shows it
		c.Decompress = ""
	}
	c.Fields, c.MetaFields = listed(configuration["fields"], c.Fields), listed(configuration["metaFields"], c.MetaFields)
	c.warnOfOtherFormats(warn)
	return c, nil
}

// listed splits names that were given as one text, "id, celsius", which RuleGo makes a list of one.
func listed(given any, decoded []string) (names []string) {
	text, isText := given.(string)
	if !isText {
		return decoded
	}
	for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		names = append(names, strings.TrimSpace(name))
	}
	return names
}

func (c *config) warnOfOtherFormats(warn func(string)) {
	check := func(key string, isSet bool, formats ...string) {
		if isSet && !slices.Contains(formats, c.Format) {
			warn(fmt.Sprintf("%s is ignored, because the format is %s and not %s", key, c.Format, strings.Join(formats, " or ")))
		}
	}
	check("delimiter", c.Delimiter != "", "csv", "delimited", "split")
	check("hasHeader", c.HasHeader != nil && *c.HasHeader, "csv", "delimited")
	check("headerLine", c.HeaderLine != 0, "csv", "delimited")
	check("decimal", c.Decimal != "", "csv", "delimited")
	check("fields", len(c.Fields) > 0, "csv", "delimited", "split", "text", "value", "bytes")
	check("protoFile", c.ProtoFile != "", "protobuf")
	check("schemaId", c.SchemaID != "", "protobuf")
	check("importPaths", len(c.ImportPaths) > 0, "protobuf")
	check("enumNumbers", c.EnumNumbers, "protobuf")
	check("fullMetadata", c.FullMetadata, "edgex")
	check("precision", c.Precision != "", "influx")
	check("metaFields", len(c.MetaFields) > 0, "edgex")
}
