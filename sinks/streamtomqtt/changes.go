package streamtomqtt

import (
	"errors"
	"fmt"

	"github.com/weirsql/weir/internal/sink"
	"github.com/weirsql/weir/internal/stream"
)

// Follows implements [sink.Follower]. Retained messages can hold a table only if each row has a topic of its own.
// On a topic that rows share, the changes go out as they are, for a subscriber to apply.
func (w *writer) Follows(table *stream.LiveTable) (bool, error) {
	const otherwise = "or turn retain off to publish each change with its _op"
	switch {
	case sink.HasPlaceForEachRow(table, w.topic):
		return true, sink.CheckPlaceIsSteady(table, w.topic)
	case !w.retain || table.OnlyGrows:
		return false, nil
	case table.HasKey:
		return false, fmt.Errorf("its rows would share a retained message; put each column of its key %q in topic, %s", table.Key, otherwise)
	}
	return false, errors.New("it has no key, so its rows would share a retained message; select the columns that tell them apart, " + otherwise)
}
