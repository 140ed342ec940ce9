package source

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"
	rulemaps "github.com/rulego/rulego/utils/maps"

	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
)

// common is the configuration that every kind has.
type common struct {
	Arrays               bool   `json:"arrays" label:"Always arrays" desc:"Sends JSON rows as arrays, of one row or of all that are at hand, in place of a message for each"`
	MaxReconnectInterval string `json:"maxReconnectInterval" label:"Longest wait to reconnect" desc:"After a fault, the wait before the next attempt doubles up to this"`
	MessageType          string `json:"messageType" label:"Message type" desc:"The type of every message, which can name its stream. By default it is the topic"`
	Durability           string `json:"durability" label:"Durability" desc:"none keeps nothing on disk, so the source starts afresh in each run. By default it keeps its place as the SQL nodes that it feeds keep their state" component:"{\"type\":\"select\",\"options\":[{\"label\":\"none\",\"value\":\"none\"}]}"`
}

func commonDefaults() common { return common{MaxReconnectInterval: "5s"} }

// settings are what an endpoint's configuration comes to.
type settings struct {
	source      Source
	arrays      bool
	messageType string
	longestWait time.Duration
	// meaning is the same for two endpoints of which one can go on for the other.
	meaning string

	drains  bool
	queues  bool
	matches func(path, topic string) bool
}

func (k *Kind[C]) configure(configuration types.Configuration, host *Host) (*settings, error) {
	for _, warning := range keys.UnknownToNode(configuration, slices.Concat(keys.Of[C](), keys.Of[common]())) {
		host.Warnf("%s", warning)
	}
	given, config, shared := givenKeys(keys.Restored[C](configuration)), k.Defaults(), commonDefaults()
	for _, into := range []any{&config, &shared} {
		for _, key := range slices.Sorted(maps.Keys(given)) {
			if rulemaps.Map2Struct(types.Configuration{key: given[key]}, into) != nil { // its error would quote a password
				return nil, fmt.Errorf("%s has a value of the wrong type", key)
			}
		}
	}
	meaning, err := json.Marshal([]any{k.Type, given})
	if err != nil {
		return nil, err
	}
	s := &settings{arrays: shared.Arrays, messageType: shared.MessageType, meaning: string(meaning), drains: k.Drains, queues: k.Queues, matches: k.Matches}
	s.longestWait, err = shared.longestWait()
	if err != nil {
		return nil, err
	}
	host.optsOut, host.messageType = shared.Durability == "none", shared.MessageType
	if !host.optsOut && shared.Durability != "" {
		host.Warnf("durability is ignored, since a source has only none; set %.20q on its SQL nodes", shared.Durability)
	}
	s.source, err = k.Prepare(config, host)
	return s, err
}

// givenKeys leaves out what RuleGo adds, and nulls, which would wipe a default.
func givenKeys(configuration types.Configuration) types.Configuration {
	given := maps.Clone(configuration)
	maps.DeleteFunc(given, func(key string, value any) bool { return value == nil || strings.HasPrefix(key, "$") })
	return given
}

// longestWait reads a bare number as seconds and 0 as the default, as RuleGo's MQTT endpoint does.
func (c common) longestWait() (time.Duration, error) {
	text := c.MaxReconnectInterval
	if seconds, err := strconv.ParseFloat(text, 64); text == "" || err == nil && seconds == 0 {
		text = ""
	} else if err == nil {
		text += "s"
	}
	return Duration("maxReconnectInterval", text, commonDefaults().MaxReconnectInterval)
}

// Duration reads the value of a key that is a positive duration, or fallback if it is empty.
func Duration(key, text, fallback string) (time.Duration, error) {
	return keys.Duration(key, text, fallback)
}

func (k *Kind[C]) form() types.ComponentForm {
	router := &types.RouterForm{Hide: k.PathLabel == ""}
	if k.PathLabel != "" {
		router.From = &types.RouterFormField{Path: form.Required(form.Field{Name: "path", Type: "string", Label: k.PathLabel, Desc: k.PathDesc})}
	}
	fields := slices.Concat(form.Fields(k.Defaults()), form.Fields(commonDefaults()))
	return form.Finish(types.ComponentForm{Label: k.Label, Category: "endpoint", RouterForm: router, Fields: fields}, k.Desc)
}
