//go:build !no_protobuf

package describe

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
)

// mostFields bounds a description, which repeats a message for each field that holds it.
const mostFields = 10_000

// CheckProto refuses a text that is not in protobuf's language. What it imports need not exist yet.
func CheckProto(name, text string) error {
	_, err := parser.Parse(name+".proto", strings.NewReader(text), reporter.NewHandler(nil))
	return err
}

// ProtoFields returns those of the message that a SCHEMAID names, as SCHEMA.MESSAGE.
func ProtoFields(ctx context.Context, schemas map[string]catalog.Schema, id string) ([]declaration.Field, error) {
	name, message, _ := strings.Cut(id, ".")
	open := func(path string) (io.ReadCloser, error) {
		schema, exists := schemas[strings.TrimSuffix(path, ".proto")]
		if !exists {
			return nil, fmt.Errorf("schema type protobuf id %s: %w", path, fs.ErrNotExist)
		}
		return io.NopCloser(strings.NewReader(schema.Content)), nil
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open})}
	compiled, err := compiler.Compile(ctx, name+".proto")
	if err != nil {
		return nil, err
	}
	for _, full := range []string{message, string(compiled[0].Package()) + "." + message} {
		if found, ok := compiled[0].FindDescriptorByName(protoreflect.FullName(full)).(protoreflect.MessageDescriptor); ok {
			room := mostFields
			return messageFields(found, nil, &room), nil
		}
	}
	return nil, fmt.Errorf("message type %s not found in schema %s", message, name)
}

// messageFields gives none for a message inside itself.
func messageFields(message protoreflect.MessageDescriptor, outer []protoreflect.FullName, room *int) (fields []declaration.Field) {
	if slices.Contains(outer, message.FullName()) {
		return nil
	}
	for i := 0; i < message.Fields().Len() && *room > 0; i++ {
		*room--
		f := message.Fields().Get(i)
		t := declaration.Type{Name: typeName(f.Kind())}
		if f.Message() != nil {
			t.Fields = messageFields(f.Message(), append(outer, message.FullName()), room)
		}
		if f.Cardinality() == protoreflect.Repeated {
			element := t
			t = declaration.Type{Name: "array", Element: &element}
		}
		fields = append(fields, declaration.Field{Name: string(f.Name()), Type: t})
	}
	return fields
}

func typeName(kind protoreflect.Kind) string {
	switch kind {
	case protoreflect.DoubleKind, protoreflect.FloatKind:
		return "float"
	case protoreflect.BoolKind:
		return "boolean"
	case protoreflect.StringKind:
		return "string"
	case protoreflect.BytesKind:
		return "bytea"
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return "struct"
	default:
		return "bigint"
	}
}
