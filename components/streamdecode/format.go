package streamdecode

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/components/streamdecode/internal/formats"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/protofile"
	"github.com/weirsql/weir/internal/rowfile"
)

type formatMaker func(*config, *ledger) (formats.Func, error)

var formatsByName = map[string]formatMaker{
	"json":        jsonFormat,
	"csv":         delimitedFormat,
	"delimited":   delimitedFormat,
	"split":       splitFormat,
	"urlencoded":  fixed(formats.URLEncoded),
	"text":        oneField(formats.Text),
	"value":       oneField(formats.Value),
	"bytes":       oneField(formats.Bytes),
	"cbor":        fixed(formats.CBOR),
	"msgpack":     fixed(formats.MessagePack),
	"protobuf":    protobufFormat,
	"influx":      influxFormat,
	sparkplugName: fixed(nil), // a sparkplugFormat gives one for each message
	"edgex":       edgexFormat,
	"neuron":      fixed(formats.Neuron),
}

// choose finds the value of a configuration key among its choices.
func choose[T any](key, value string, choices map[string]T) (T, error) {
	chosen, known := choices[value]
	if !known {
		return chosen, fmt.Errorf("%s is %q, which is unknown; %s", key, value, keys.Advice(value, "choices", slices.Sorted(maps.Keys(choices))))
	}
	return chosen, nil
}

func fixed(decode formats.Func) formatMaker {
	return func(*config, *ledger) (formats.Func, error) { return decode, nil }
}

func jsonFormat(*config, *ledger) (formats.Func, error) { return formats.UsualJSON(), nil }

func delimitedFormat(c *config, l *ledger) (_ formats.Func, err error) {
	hasHeader := c.HeaderLine != 0 || c.Format == "csv" && len(c.Fields) == 0
	if c.HasHeader != nil {
		hasHeader = *c.HasHeader
	}
	switch names := slices.Sorted(slices.Values(c.Fields)); {
	case !hasHeader && c.HeaderLine != 0:
		return nil, errors.New("headerLine is set, but hasHeader is false")
	case hasHeader && len(names) > 0:
		l.warn("fields is ignored, because the header names the columns")
	case slices.Contains(names, "") || len(slices.Compact(names)) < len(c.Fields):
		return nil, errors.New("fields must give each column a name of its own")
	}
	options := rowfile.Options{
		Headerless: !hasHeader, Columns: c.Fields, HeaderLine: c.HeaderLine, HasKeys: true,
		Note: func(text string) { l.note("doubts about delimited text", 1, errors.New(text)) },
	}
	if c.Delimiter != "" {
		options.Delimiter, err = rowfile.ParseDelimiter(c.Delimiter)
		if err != nil {
			return nil, fmt.Errorf("delimiter is %q: %w", c.Delimiter, err)
		}
	}
	if c.Decimal != "" {
		options.DecimalMark, err = choose("decimal", c.Decimal, map[string]byte{"point": '.', "comma": ','})
	}
	return formats.Delimited(options), err
}

func splitFormat(c *config, _ *ledger) (formats.Func, error) {
	return formats.Split(cmp.Or(c.Delimiter, ","), c.Fields), nil
}

// oneField is for a format whose row has one field, which by default has the format's name.
func oneField(named func(field string) formats.Func) formatMaker {
	return func(c *config, _ *ledger) (formats.Func, error) {
		switch len(c.Fields) {
		case 0:
			return named(c.Format), nil
		case 1:
			return named(c.Fields[0]), nil
		}
		return nil, fmt.Errorf("the format %s has one field; to split a line into several, use delimited", c.Format)
	}
}

func protobufFormat(c *config, l *ledger) (formats.Func, error) {
	if c.ProtoFile == "" {
		return nil, errors.New("the format protobuf needs protoFile, the path of a .proto file")
	}
	return formats.Protobuf(protofile.File{Path: c.ProtoFile, Message: c.SchemaID, ImportPaths: c.ImportPaths, Properties: l.place.Config.Properties}, c.EnumNumbers)
}

func influxFormat(c *config, _ *ledger) (formats.Func, error) {
	if c.Precision == "" {
		return formats.Influx(0), nil
	}
	units := map[string]time.Duration{"ns": time.Nanosecond, "us": time.Microsecond, "ms": time.Millisecond, "s": time.Second}
	unit, err := choose("precision", c.Precision, units)
	return formats.Influx(unit), err
}

func edgexFormat(c *config, _ *ledger) (formats.Func, error) {
	for _, name := range c.MetaFields {
		if !slices.Contains(formats.EdgeXProperties, name) {
			return nil, fmt.Errorf("metaFields has %q, which is no property of an event; %s", name, keys.Advice(name, "properties", formats.EdgeXProperties))
		}
	}
	return formats.EdgeX(c.MetaFields, c.FullMetadata), nil
}
