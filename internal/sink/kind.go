package sink

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir/internal/form"
	"github.com/weirsql/weir/internal/keys"
	"github.com/weirsql/weir/internal/rulehost"
	"github.com/weirsql/weir/internal/stream"
)

// Kind describes one type of sink. C is the struct of its own keys, whose tags give the editor's form.
type Kind[C any] struct {
	Type, Label, Description string
	// Relations says what leaves by Success and by Failure, if that is not the input and the refused rows.
	Relations string
	Defaults  C
	// SecretKeys are kept from the decoder, whose errors quote values. Prepare finds them in [Host.Secrets].
	SecretKeys []string
	// Timeout is the default of that key, if it is not the usual one.
	Timeout string
	// MostDoublings is how often the timeout doubles after attempts that run out of time.
	MostDoublings int
	// OneMessage keeps each message in a batch of its own, unless linger is set. A batch then comes again with the same messages.
	OneMessage bool
	// Serials gives each message with no ID a [Serial]. The node then waits out an outage itself, since a backlog would not keep that.
	Serials bool
	// FollowsChanges gives the sink the key followChanges. Its Writer must be a [Follower].
	FollowsChanges bool
	// Unshaped leaves out the keys of [Shape], for a sink that writes messages as they are.
	Unshaped bool
	// Prepare checks a configuration. It reaches no server and makes no file, so a chain can start before its server.
	Prepare func(C, Host) (Writer, error)
}

// Host is what a Writer may know of its node.
type Host struct {
	*rulehost.Place
	// Syntax parses the sink's templates.
	Syntax
	// Each is that key of the sink.
	Each string
	// HasDataTemplate is set if a row may be that template's text.
	HasDataTemplate bool
	Log             *stream.Log
	BatchSize       int
	Timeout         time.Duration
	// CountsMessages is set if BatchSize is of those, and not of rows.
	CountsMessages bool
	// Linger is 0 unless the user has asked for messages to be gathered.
	Linger time.Duration
	// FollowsAlways is set if every row is a change. The sink's own keys must then say which rows are the same.
	FollowsAlways bool
	// Secrets has the values of [Kind.SecretKeys] as they were given.
	Secrets map[string]any
}

// common are the keys of every sink.
type common struct {
	BatchSize    int    `json:"batchSize" label:"Batch size" desc:"About how many rows are written at once, if so many are waiting"`
	BatchBy      string `json:"batchBy" label:"Batch size counts" desc:"Whether the batch size is a number of rows or of messages" component:"{\"type\":\"select\",\"options\":[{\"label\":\"rows\",\"value\":\"rows\"},{\"label\":\"messages\",\"value\":\"messages\"}]}"`
	Linger       string `json:"linger" label:"Linger" desc:"How long rows wait for a batch to fill, such as 1s. By default they do not"`
	Timeout      string `json:"timeout" label:"Timeout" desc:"How long one batch may take before it is tried again"`
	Ordered      bool   `json:"ordered" label:"Ordered" desc:"Writes messages in the order in which they entered the chain"`
	OrderTimeout string `json:"orderTimeout" label:"Order timeout" desc:"How long a message waits for an earlier one, such as 1s"`
}

// settings are what the common keys come to.
type settings struct {
	batchSize                     int
	linger, timeout, orderTimeout time.Duration
	ordered, countsMessages       bool
	shaper                        *Shaper
	following                     following
}

// New returns a node of this kind.
func (k *Kind[C]) New() types.Node { return &node[C]{kind: k} }

func (k *Kind[C]) commonDefaults() common {
	return common{BatchSize: 1000, BatchBy: "rows", Timeout: cmp.Or(k.Timeout, "25s"), Ordered: true, OrderTimeout: "1s"}
}

func (k *Kind[C]) form() types.ComponentForm {
	relations := cmp.Or(k.Relations, "Success has the input, and Failure the rows that cannot be written.")
	fields := form.Fields(k.Defaults)
	if k.FollowsChanges {
		fields = append(fields, form.Fields(following{followAuto})...)
	}
	if k.hasGrouping() {
		fields = append(fields, form.Fields(Grouping{EachRow})...)
	}
	if !k.Unshaped {
		fields = append(fields, form.Fields(Shape{})...)
	}
	return form.Finish(types.ComponentForm{
		Label: k.Label, Category: "stream", RelationTypes: &[]string{types.Success, types.Failure},
		Fields: slices.Concat(fields, form.Fields(k.commonDefaults())),
	}, k.Description, "It waits out an outage.", relations)
}

func (k *Kind[C]) configure(configuration types.Configuration, place *rulehost.Place, log *stream.Log) (Writer, settings, error) {
	known := slices.Concat(keys.Of[C](), keys.Of[common]())
	if k.FollowsChanges {
		known = append(known, keys.Of[following]()...)
	}
	if k.hasGrouping() {
		known = append(known, keys.Of[Grouping]()...)
	}
	if !k.Unshaped {
		known = append(known, keys.Of[Shape]()...)
	}
	for _, warning := range keys.UnknownToNode(configuration, known) {
		place.Warnf("%s", warning)
	}
	secrets, others := k.splitSecrets(configuration)
	own, shared := k.Defaults, k.commonDefaults()
	if err := errors.Join(keys.Decode(others, &own), keys.Decode(others, &shared)); err != nil {
		return nil, settings{}, err
	}
	s, err := shared.parse(k.commonDefaults())
	if err != nil {
		return nil, s, err
	}
	s.following, err = k.readFollowing(others)
	if err != nil {
		return nil, s, err
	}
	host := Host{
		Place: place, Log: log, BatchSize: s.batchSize, CountsMessages: s.countsMessages, Timeout: s.timeout, Linger: s.linger,
		FollowsAlways: s.following.FollowChanges == followAlways, Secrets: secrets,
	}
	s.shaper, err = k.readShape(others, own, &host)
	if err != nil {
		return nil, s, err
	}
	writer, err := k.Prepare(own, host)
	return writer, s, err
}

// hasGrouping reports whether the key each is not among the sink's own.
func (k *Kind[C]) hasGrouping() bool {
	_, isBodied := any(k.Defaults).(Bodied)
	return !isBodied && !k.Unshaped
}

// readShape also gives the host its Syntax and Each.
func (k *Kind[C]) readShape(configuration types.Configuration, own C, host *Host) (*Shaper, error) {
	if k.Unshaped {
		return nil, nil
	}
	shape, grouping, takesText := Shape{}, Grouping{EachRow}, false
	if err := errors.Join(keys.Decode(configuration, &shape), keys.Decode(configuration, &grouping)); err != nil {
		return nil, err
	}
	if bodied, isBodied := any(own).(Bodied); isBodied {
		grouping.Each, takesText = bodied.Bodies()
	}
	host.Syntax, host.Each, host.HasDataTemplate = shape.Syntax, grouping.Each, shape.DataTemplate != ""
	return NewShaper(shape, grouping.Each, takesText)
}

func (k *Kind[C]) readFollowing(configuration types.Configuration) (following, error) {
	if !k.FollowsChanges {
		return following{followNever}, nil
	}
	f := following{followAuto}
	if err := keys.Decode(configuration, &f); err != nil {
		return f, err
	}
	return f, f.check()
}

func (k *Kind[C]) splitSecrets(configuration types.Configuration) (secrets map[string]any, others types.Configuration) {
	secrets, others = map[string]any{}, types.Configuration{}
	for key, value := range configuration {
		at := slices.IndexFunc(k.SecretKeys, func(secret string) bool { return strings.EqualFold(secret, key) })
		if at >= 0 {
			secrets[k.SecretKeys[at]] = value
		} else {
			others[key] = value
		}
	}
	return secrets, others
}

func (c *common) parse(defaults common) (settings, error) {
	s := settings{batchSize: c.BatchSize, ordered: c.Ordered, countsMessages: c.BatchBy == "messages"}
	if !s.countsMessages && c.BatchBy != "rows" {
		return s, fmt.Errorf("batchBy is %q, and must be rows or messages", c.BatchBy)
	}
	if c.BatchSize < 1 {
		return s, fmt.Errorf("batchSize is %d, and must be at least 1", c.BatchSize)
	}
	var timeoutErr, orderErr, lingerErr error
	s.timeout, timeoutErr = keys.Duration("timeout", c.Timeout, defaults.Timeout)
	s.orderTimeout, orderErr = keys.Duration("orderTimeout", c.OrderTimeout, defaults.OrderTimeout)
	s.linger, lingerErr = time.ParseDuration(cmp.Or(c.Linger, "0"))
	if lingerErr != nil || s.linger < 0 {
		lingerErr = fmt.Errorf("linger is %q, and must be a duration such as 1s", c.Linger)
	}
	return s, errors.Join(timeoutErr, orderErr, lingerErr)
}
