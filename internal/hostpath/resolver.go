package hostpath

import "github.com/rulego/rulego/api/types"

// Resolver returns a function that gives what a path leads to now, if the host allows that.
func Resolver(properties types.Properties) func(path string) (string, error) {
	return func(path string) (string, error) {
		allowed, err := New(path, properties)
		if err != nil {
			return "", err
		}
		return allowed.Target()
	}
}
