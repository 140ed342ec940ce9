// Package streamtoredis registers x/streamToRedis, the RuleGo node that writes rows to strings or lists in Redis:
//
//	import _ "github.com/weirsql/weir/sinks/streamtoredis"
package streamtoredis

import (
	"errors"
	"fmt"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/redissink"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/sink"
)

// Type is the node's type in a chain.
const Type = "x/streamToRedis"

type config struct {
	redissink.Server `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
	Key              string           `json:"key" template:"true" label:"Key" desc:"Such as dev:${msg.id}, which is read from each row" component:"{\"requiredUnless\":\"keyField\"}"`
	KeyField         string           `json:"keyField" label:"Key column" desc:"In place of the key: the column whose value is the key"`
	KeyPerColumn     bool             `json:"keyPerColumn" label:"A key for each column" desc:"In place of the key: each column's value goes to the key of its name"`
	DataType         string           `json:"type" label:"Type" desc:"string: a row replaces the key's value. list: it is pushed to the front" component:"{\"type\":\"select\",\"options\":[{\"label\":\"string\",\"value\":\"string\"},{\"label\":\"list\",\"value\":\"list\"}]}"`
	Expiration       string           `json:"expiration" label:"Expiration" desc:"How long a key lasts after its last write, such as 1h. By default, for ever"`
	MaxLen           int64            `json:"maxLen" label:"Most entries" desc:"A list keeps only this many of its newest entries. 0 keeps all"`
	OpField          string           `json:"opField" label:"Operation column" desc:"A column that says insert, update, upsert or delete"`
}

const (
	typeString = "string"
	typeList   = "list"
)

var kind = sink.Kind[config]{
	Type: Type, Label: "Stream to Redis keys", Description: "Writes each row to a string or a list in Redis.",
	Defaults: config{DataType: typeString}, SecretKeys: redissink.SecretKeys, FollowsChanges: true,
	Timeout: "5s", MostDoublings: 4, Prepare: prepare,
}

func init() { rulehost.Register(New()) }

// New returns the node, for a component registry other than RuleGo's default one.
func New() types.Node { return kind.New() }

func prepare(c config, host sink.Host) (_ sink.Writer, err error) {
	if err := c.check(host); err != nil {
		return nil, err
	}
	w := writer{config: c}
	if c.Expiration != "" {
		w.expiration, err = time.ParseDuration(c.Expiration)
	}
	if err != nil || c.Expiration != "" && w.expiration < time.Millisecond {
		return nil, fmt.Errorf("expiration is %.20q, and must be a duration of at least 1ms, such as 1h", c.Expiration)
	}
	w.key, err = host.Template("key", c.Key)
	if err != nil {
		return nil, err
	}
	w.client, err = c.Client(host)
	if c.DataType == typeList {
		return &lists{w}, err
	}
	return &values{w}, err
}

func (c *config) check(host sink.Host) error {
	ways := 0
	for _, isGiven := range []bool{c.Key != "", c.KeyField != "", c.KeyPerColumn} {
		if isGiven {
			ways++
		}
	}
	isList := c.DataType == typeList
	url, _ := host.Secrets["url"].(string)
	switch {
	case ways != 1:
		return errors.New("give one of key, keyField and keyPerColumn")
	case !isList && c.DataType != typeString:
		return fmt.Errorf("type is %.20q, and must be %s or %s", c.DataType, typeString, typeList)
	case c.MaxLen < 0 || c.MaxLen > 0 && !isList:
		return errors.New("maxLen is for a list, and cannot be negative")
	case isList && url == "" && host.Secrets["urls"] != nil:
		return errors.New("lists cannot be written once each in a cluster, whose keys lie apart; give one server in url, or use x/streamInto")
	case host.FollowsAlways && (isList || c.KeyPerColumn):
		return errors.New("followChanges needs the type string, and a key that says which row is meant")
	}
	return nil
}
