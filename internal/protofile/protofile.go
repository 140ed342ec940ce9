// Package protofile finds the descriptor of a message in a .proto file.
package protofile

import "github.com/rulego/rulego/api/types"

// File names a message in a .proto file.
type File struct {
	Path, Message string
	// ImportPaths are the folders where imports are looked for, after the file's own.
	ImportPaths []string
	// Properties are the host's, which confine the file and its imports.
	Properties types.Properties
}
