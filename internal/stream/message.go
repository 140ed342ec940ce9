package stream

import (
	"errors"
	"maps"
	"strconv"

	"github.com/weirsql/weir/internal/secret"
	"github.com/weirsql/weir/internal/stream/codec"
)

// The metadata keys that a message holds in fields of their own.
const (
	KeyTopic    = "topic"
	KeyResultID = "resultId"
)

// Message is what passes between a source, the stages of a chain and its sinks.
type Message struct {
	Type string
	// Topic, unless empty, is the metadata's topic.
	Topic string
	// DataType is JSON if it is empty.
	DataType string
	Data     []byte
	// Metadata is only read, so messages can share one.
	Metadata map[string]string
	// ID, unless it is zero, is the metadata's resultId.
	ID       ResultID
	Position Position

	// Outlet is the way by which it left the last stage, with the Cause if that is Rejected.
	Outlet Outlet
	Cause  error
	// Rows is how many it holds, where the stage has counted them.
	Rows int
	// ChangesOf is set if Data is changes of this table, as its query gave them. Whoever puts other rows there must clear it.
	ChangesOf *LiveTable
	// Callers are set on an answer that has outlived its sender. They are the nodes, innermost first, that wait for it to return.
	Callers []Address
	// Lineage is the host's own record of the nodes before a topic that the message has crossed. It is not stored.
	Lineage any
}

// Address names a node.
type Address struct {
	// Chain is empty for the job's own.
	Chain, Node string
}

func (a Address) String() string {
	if a.Chain == "" {
		return a.Node
	}
	return a.Chain + "/" + a.Node
}

// ResultID tells a result from all others. Each run of a job has an epoch of its own,
// so an id stays unique whatever input was lost or old state was brought back.
type ResultID struct {
	Epoch    string
	Sequence int64
}

func (id ResultID) String() string { return id.Epoch + "-" + strconv.FormatInt(id.Sequence, 10) }

// Outlet is a way out of a stage.
type Outlet uint8

// The outlets. Their numbers are stored, so they never change.
const (
	// NoOutlet is that of a message which ends at the stage, or has not been through one.
	NoOutlet Outlet = iota
	// Emitted is a result that belongs to no input, such as a window's.
	Emitted
	// Transformed is a result that takes the place of its input.
	Transformed
	// Taken is an input that a window or a join has taken.
	Taken
	// Filtered is an input that gave a transform no result.
	Filtered
	// Rejected is an input, or a part of one, that will never be taken.
	Rejected
)

// Outlets is a set of them.
type Outlets uint8

// With returns the set with one more.
func (s Outlets) With(o Outlet) Outlets { return s | 1<<o }

// Has reports whether the set holds an outlet.
func (s Outlets) Has(o Outlet) bool { return s&(1<<o) != 0 }

// Meta returns one value of the message's metadata.
func (m *Message) Meta(key string) (value string, ok bool) {
	switch {
	case key == KeyTopic && m.Topic != "":
		return m.Topic, true
	case key == KeyResultID && m.ID.Epoch != "":
		return m.ID.String(), true
	}
	value, ok = m.Metadata[key]
	return value, ok
}

// AllMetadata returns a copy of all of it.
func (m *Message) AllMetadata() map[string]string {
	all := make(map[string]string, len(m.Metadata)+2)
	maps.Copy(all, m.Metadata)
	if m.Topic != "" {
		all[KeyTopic] = m.Topic
	}
	if m.ID.Epoch != "" {
		all[KeyResultID] = m.ID.String()
	}
	return all
}

// transfer saves or restores all but the position. stores chooses among the metadata, and may be nil.
func (m *Message) transfer(c *codec.Codec, stores func(key string) bool) {
	codec.Text(c, 26, &m.Type)
	codec.Text(c, 27, &m.Data)
	if c.Decoding {
		codec.Pairs(c, 28, &m.Metadata, stores)
	} else if len(m.Metadata) > 0 {
		metadata := withoutSecrets(m.Metadata)
		codec.Pairs(c, 28, &metadata, stores)
	}
	codec.Text(c, 40, &m.Topic)
	codec.Text(c, 41, &m.DataType)
	if !c.Decoding && !m.hasProvenance() {
		return
	}
	codec.Text(c, 42, &m.ID.Epoch)
	codec.Integer(c, 43, &m.ID.Sequence)
	codec.Integer(c, 44, &m.Outlet)
	transferError(c, 45, &m.Cause)
	codec.Integer(c, 46, &m.Rows)
	transferAddresses(c, 47, &m.Callers)
	transferLiveTable(c, 70, &m.ChangesOf)
}

// hasProvenance is false if all that a stage says of its answer is blank, as in the inputs that a log holds.
func (m *Message) hasProvenance() bool {
	return m.ID != (ResultID{}) || m.Outlet != NoOutlet || m.Cause != nil || m.Rows != 0 || len(m.Callers) > 0 || m.ChangesOf != nil
}

// errorKeys are those of the metadata in which a node that has failed puts its error.
var errorKeys = []string{"errorMsg", "errorBody"}

// withoutSecrets returns the metadata with secrets hidden in its errors. It changes only a copy.
func withoutSecrets(metadata map[string]string) map[string]string {
	for _, key := range errorKeys {
		if hidden := secret.Hide(metadata[key]); hidden != metadata[key] {
			metadata = maps.Clone(metadata)
			metadata[key] = hidden
		}
	}
	return metadata
}

// transferError keeps only the text.
func transferError(c *codec.Codec, tag byte, err *error) {
	var texts []string
	if *err != nil {
		texts = []string{secret.Hide((*err).Error())}
	}
	codec.Texts(c, tag, &texts)
	if c.Decoding && len(texts) > 0 {
		*err = errors.New(texts[0])
	}
}

// transferAddresses uses three tags, from this one on.
func transferAddresses(c *codec.Codec, tag byte, addresses *[]Address) {
	codec.List(c, tag, addresses, func(a *Address) {
		codec.Text(c, tag+1, &a.Chain)
		codec.Text(c, tag+2, &a.Node)
	})
}

// transfer stores the position by how it differs from the one before, which it then becomes. Run is not stored.
func (p *Position) transfer(c *codec.Codec, before *Position) {
	origin := p.Origin ^ before.Origin
	major, minor := p.Offset.Major-before.Offset.Major, p.Offset.Minor-before.Offset.Minor
	rewinds, partition := p.Rewinds != before.Rewinds, p.Partition^before.Partition
	codec.Integer(c, 50, &origin)
	codec.Integer(c, 51, &major)
	codec.Integer(c, 52, &minor)
	codec.Integer(c, 53, &p.Part)
	codec.Flag(c, 54, &rewinds)
	codec.Flag(c, 55, &p.Recalled)
	codec.Integer(c, 57, &partition)
	if c.Decoding {
		p.Origin = origin ^ before.Origin
		p.Offset = Offset{before.Offset.Major + major, before.Offset.Minor + minor}
		p.Rewinds, p.Partition = rewinds != before.Rewinds, partition^before.Partition
	}
	*before = *p
}
