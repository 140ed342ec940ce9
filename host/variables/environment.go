// Package variables gives ${global.NAME} in a chain's text its value, from the environment or an env file.
//
// The values are written into the chain's settings before RuleGo sees them. They are never put
// in RuleGo's Config.Properties, which every script and template can read whole, and in which a
// variable could pass for a setting of the host, such as filePathWhitelist.
package variables

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weirsql/weir/internal/rowfile"
	"github.com/weirsql/weir/internal/suggest"
)

const (
	// ownPrefix starts the names of Weir's own variables.
	ownPrefix    = "WEIR_"
	maxFileBytes = 1 << 20
)

// Environment is the process's, under the values of an env file. Its zero value has no file.
type Environment struct {
	// path is empty if there is no file to read again.
	path     string
	fromFile map[string]string
}

// Read returns the environment with the values of the env file at path.
func Read(path string) (Environment, error) {
	file, err := os.Open(path)
	if err != nil {
		return Environment{}, fmt.Errorf("--env-file: %w", err)
	}
	defer file.Close()
	values, err := readValues(file)
	if err != nil {
		return Environment{}, fmt.Errorf("--env-file: %s: %w", path, err)
	}
	e := Environment{fromFile: values}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		e.path = path
	}
	return e, nil
}

func readValues(file io.Reader) (map[string]string, error) {
	text, err := io.ReadAll(io.LimitReader(rowfile.Decode(file), maxFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("over the limit of %d MiB", maxFileBytes>>20)
	}
	return parseEnvFile(string(text))
}

// Reread returns the environment with what its file holds now. Values that came from a pipe stay.
func (e Environment) Reread() (Environment, error) {
	if e.path == "" {
		return e, nil
	}
	return Read(e.path)
}

// value's error goes on from the variable's name, as in "has no value".
func (e Environment) value(name string) (string, error) {
	if strings.HasPrefix(strings.ToUpper(name), ownPrefix) {
		return "", fmt.Errorf("cannot be read, since names that start with %s are Weir's own", ownPrefix)
	}
	value, isSet := e.fromFile[name]
	if !isSet {
		value, isSet = os.LookupEnv(name)
	}
	switch {
	case isSet && value == "":
		return "", errors.New("has no value: it is set, but empty")
	case !isText(value):
		return "", errors.New("has a value that is not UTF-8")
	case isSet:
		return value, nil
	}
	if nearest := suggest.Nearest(name, slices.Sorted(maps.Keys(e.fromFile))); nearest != "" {
		return "", fmt.Errorf("has no value; did you mean %s?", nearest)
	}
	return "", errors.New("has no value; set it in the environment, or in a file given with --env-file")
}
