// Package rest lets Weir's nodes join tables that a web server gives afresh for each message, with "source": "rest":
//
//	import _ "github.com/weirsql/weir/tables/rest"
package rest

import (
	"context"
	"errors"
	"fmt"

	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/engine"
	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/remote"
	"github.com/weirsql/weir/internal/webclient"
)

func init() {
	remote.Kinds["rest"] = remote.Kind{Keys: keys.Of[webclient.Config](), Fields: fields, New: newSource}
}

// fields have no default values, so that an editor does not save them with the keys of another source.
func fields() []form.Field {
	all := form.Fields(webclient.Config{})
	for i := range all {
		all[i].DefaultValue = nil
	}
	return all
}

type source struct {
	client *webclient.Client
}

func newSource(entry *remote.Entry) (remote.Source, error) {
	var c webclient.Config
	for _, key := range keys.Of[webclient.Config]() {
		if rulemaps.Map2Struct(map[string]any{key: entry.Value(key)}, &c) != nil { // its error would quote a secret
			return nil, fmt.Errorf("%s has a value of the wrong type", key)
		}
	}
	client, err := webclient.New(c, entry.MaxBytes, entry.Resolve)
	return &source{client: client}, err
}

func (*source) Key() string { return "" }
func (s *source) Close()    { s.client.CloseIdle() }

func (s *source) Fetch(ctx context.Context, lookup *engine.Lookup, keys []string) ([]engine.Answer, error) {
	body, err := s.client.Fetch(ctx, nil)
	if errors.Is(err, webclient.ErrTooLarge) {
		return nil, &remote.DataError{Err: err}
	}
	if err != nil {
		return nil, err
	}
	rows, err := webclient.Rows(body)
	if err != nil {
		return nil, err
	}
	return lookup.Match(keys, rows), nil
}
