package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirsql/weir/engine"
)

// definition is what all members must agree on. The first record of its topic counts, whoever wrote it.
type definition struct {
	Format int `json:"format"`
	// ID begins each resultId.
	ID        string `json:"id"`
	KeyGroups int    `json:"keyGroups"`
	// Query is the identity of the first split. Amendments have those of its edits.
	Query  []byte   `json:"query"`
	Inputs []string `json:"inputs"`
	// Starts has where reading began. A partition that was added later is read from its start.
	Starts offsets `json:"starts"`
	// TopicIDs has those of the input, the state and the exchange. Offsets mean nothing in a topic that was made again.
	TopicIDs map[string]string `json:"topicIds"`
}

const startAfresh = "to start afresh, give it another cluster name or raise the node's stateVersion"

// The settings of the topics that Weir makes. None may lose a record to the brokers' defaults.
var (
	keptForEver = []string{"cleanup.policy", "delete", "retention.ms", "-1", "retention.bytes", "-1"}
	compacted   = []string{"cleanup.policy", "compact"}
	// Space is freed only in segments that are closed.
	sized = []string{"segment.bytes", "67108864", "max.message.bytes", "1048588"}
)

// define returns the cluster's definition, which it writes if there is none.
func (c *Config) define(ctx context.Context, admin *client, split *engine.Split) (*definition, error) {
	ctx, cancel := context.WithTimeout(ctx, 6*patience)
	defer cancel()
	inputs, err := admin.describe(ctx, c.Topics...)
	if err != nil {
		return nil, err
	}
	topic := c.definitionTopic()
	if _, err := admin.ensureTopic(ctx, topic, 1, keptForEver...); err != nil {
		return nil, err
	}
	end, err := admin.offsetOf(ctx, logEnd, topic, 0)
	if err != nil {
		return nil, err
	}
	if end == 0 {
		if err := c.propose(ctx, admin, split, inputs); err != nil {
			return nil, err
		}
	}
	return c.readDefinition(ctx)
}

func (c *Config) propose(ctx context.Context, admin *client, split *engine.Split, inputs map[string]topicInfo) error {
	d := definition{Format: format, ID: rand.Text()[:16], Query: split.Identity(), Inputs: c.Topics, TopicIDs: map[string]string{}}
	var most int32
	for name, topic := range inputs {
		d.TopicIDs[name], most = topic.id, max(most, topic.partitions)
	}
	state, err := admin.ensureTopic(ctx, c.stateTopic(), cmp.Or(int32(c.KeyGroups), min(most, MostKeyGroups)), slices.Concat(compacted, sized)...)
	if err != nil {
		return err
	}
	d.KeyGroups, d.TopicIDs[c.stateTopic()] = int(state.partitions), state.id
	if split.HasState() {
		exchange, err := admin.ensureTopic(ctx, c.exchangeTopic(), state.partitions, slices.Concat(keptForEver, sized)...)
		if err != nil {
			return err
		}
		if exchange.partitions < state.partitions {
			return fmt.Errorf("topic %s has %d partitions, and needs the %d of %s", c.exchangeTopic(), exchange.partitions, state.partitions, c.stateTopic())
		}
		d.TopicIDs[c.exchangeTopic()] = exchange.id
	}
	start := logStart
	if c.FromLatest {
		start = stableEnd
	}
	d.Starts, err = admin.listOffsets(ctx, start, partitionsOf(inputs, c.Topics))
	if err != nil {
		return err
	}
	value, _ := json.Marshal(d) // which cannot fail for these types
	if err := admin.ProduceSync(ctx, &kgo.Record{Topic: c.definitionTopic(), Value: value}).FirstErr(); err != nil {
		return fmt.Errorf("writing to topic %s: %w", c.definitionTopic(), err)
	}
	return nil
}

func (c *Config) readDefinition(ctx context.Context) (*definition, error) {
	reader, err := c.newClient(reading()...)
	if err != nil {
		return nil, err
	}
	defer reader.close()
	reader.readFrom(c.definitionTopic(), 0, 0)
	fetches := reader.PollRecords(ctx, 1)
	records := fetches.Records()
	if len(records) == 0 || records[0].Offset != 0 {
		return nil, fmt.Errorf("reading topic %s: %w", c.definitionTopic(), cmp.Or(fetches.Err(), errors.New("its first record is gone")))
	}
	return parseDefinition(records[0].Value)
}

func parseDefinition(value []byte) (*definition, error) {
	d := new(definition)
	err := json.Unmarshal(value, d)
	switch {
	case d.Format > format:
		return nil, errors.New("a later release of Weir made the cluster: upgrade this member")
	case err != nil || d.Format < 1 || d.KeyGroups < 1:
		return nil, errors.New("the cluster's definition is damaged; " + startAfresh)
	}
	return d, nil
}

// queryOf returns the identity of the query that a key group's state has.
func (d *definition) queryOf(keyGroup int32, known amendments) []byte {
	if edit, isEdited := known.edits[keyGroup]; isEdited {
		return edit
	}
	return d.Query
}

// admit returns why a member may not join.
func (d *definition) admit(c *Config, split *engine.Split, known amendments) (err error) {
	checked := map[string]bool{}
	for keyGroup := range int32(d.KeyGroups) {
		if query := d.queryOf(keyGroup, known); err == nil && !checked[string(query)] {
			checked[string(query)], err = true, split.CheckJoins(query)
		}
	}
	switch {
	case err != nil:
	case !slices.Equal(c.Topics, d.Inputs):
		err = fmt.Errorf("the cluster reads the topics %s", strings.Join(d.Inputs, ", "))
	case c.KeyGroups != 0 && c.KeyGroups != d.KeyGroups:
		err = fmt.Errorf("keyGroups is %d, and the cluster has %d", c.KeyGroups, d.KeyGroups)
	default:
		return nil
	}
	return fmt.Errorf("this member does not join: %w; %s", err, startAfresh)
}

var errRemade = errors.New("it was deleted and made again, so the cluster's offsets mean nothing there; " + startAfresh)

// checkTopics fails unless they are still the same ones.
func (d *definition) checkTopics(ctx context.Context, admin *client) error {
	found, err := admin.describe(ctx, slices.Collect(maps.Keys(d.TopicIDs))...)
	if err != nil {
		return err
	}
	for name, id := range d.TopicIDs {
		if found[name].id != id {
			return fmt.Errorf("topic %s: %w", name, errRemade)
		}
	}
	return nil
}

// groupOf returns the key group that reads a partition of the input.
func (d *definition) groupOf(partition int32) int { return int(partition) % d.KeyGroups }
