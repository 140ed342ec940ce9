//go:build !no_protobuf

package protofile

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/weirsql/weir/internal/hostpath"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rowfile"
)

const mostProtoBytes = 4 << 20

// Load compiles the file.
func (p File) Load() (protoreflect.MessageDescriptor, error) {
	folders := append([]string{filepath.Dir(p.Path)}, p.ImportPaths...)
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: folders, Accessor: p.open}),
	}
	files, err := compiler.Compile(context.Background(), filepath.Base(p.Path))
	if err != nil {
		return nil, fmt.Errorf("protoFile: %w", err)
	}
	return p.choose(files[0])
}

func (p File) open(path string) (io.ReadCloser, error) {
	allowed, err := hostpath.New(path, p.Properties)
	if err != nil {
		return nil, err
	}
	var source []byte
	err = allowed.Read(func(file io.Reader) (err error) {
		source, err = io.ReadAll(io.LimitReader(rowfile.Decode(file), mostProtoBytes+1))
		if len(source) > mostProtoBytes {
			return fmt.Errorf("%s is over the limit of %d MiB", allowed, mostProtoBytes>>20)
		}
		return err
	})
	return io.NopCloser(bytes.NewReader(source)), err
}

// choose takes a message's name alone, after its package, or after the file's name as eKuiper has it.
func (p File) choose(file protoreflect.FileDescriptor) (protoreflect.MessageDescriptor, error) {
	if p.Message == "" && file.Messages().Len() == 1 {
		return file.Messages().Get(0), nil
	}
	stem := strings.TrimSuffix(file.Path(), filepath.Ext(file.Path()))
	var names []string
	for _, message := range allMessages(file.Messages()) {
		full := string(message.FullName())
		name := strings.TrimPrefix(full, string(file.Package())+".")
		switch p.Message {
		case name, full, stem + "." + name, stem + "." + full:
			return message, nil
		}
		names = append(names, name)
	}
	switch {
	case len(names) == 0:
		return nil, fmt.Errorf("protoFile: %s defines no message", file.Path())
	case p.Message == "":
		return nil, fmt.Errorf("schemaId must name one of the messages of %s: %s", file.Path(), strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("schemaId is %q, which is no message of %s; %s", p.Message, file.Path(), keys.Advice(p.Message, "messages", names))
}

func allMessages(outer protoreflect.MessageDescriptors) (all []protoreflect.MessageDescriptor) {
	for i := range outer.Len() {
		if message := outer.Get(i); !message.IsMapEntry() {
			all = append(append(all, message), allMessages(message.Messages())...)
		}
	}
	return all
}
