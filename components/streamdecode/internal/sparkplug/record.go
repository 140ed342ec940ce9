package sparkplug

import (
	"github.com/weirsql/weir/internal/stream/codec"
	"github.com/weirsql/weir/internal/stream/journal"
)

// record is some changes, in the order in which they were made. It is what the file holds.
type record []change

func (r record) AppendTo(b []byte) []byte {
	c := codec.Codec{Bytes: b}
	r.transfer(&c)
	return c.Bytes
}

func parseRecord(stored []byte) (r record, err error) {
	c := codec.Codec{Bytes: stored, Decoding: true}
	r.transfer(&c)
	if len(c.Bytes) > 0 {
		return nil, journal.ErrNewer
	}
	for i := range r {
		if r[i].kind == fromHost || r[i].kind > deviceDeath {
			return nil, journal.ErrNewer
		}
	}
	return r, nil
}

func (r *record) transfer(c *codec.Codec) {
	codec.List(c, 1, (*[]change)(r), func(each *change) { each.transfer(c) })
}

func (ch *change) transfer(c *codec.Codec) {
	codec.Integer(c, 2, &ch.id)
	codec.Integer(c, 3, &ch.kind)
	codec.Text(c, 4, &ch.group)
	codec.Text(c, 5, &ch.node)
	codec.Text(c, 6, &ch.device)
	ch.seq.transfer(c, 7)
	ch.bdSeq.transfer(c, 9)
	ch.time.transfer(c, 11)
	if !ch.kind.isBirth() {
		return
	}
	var definitions []definition
	if !c.Decoding {
		definitions = ch.birth.definitions
	}
	codec.List(c, 13, &definitions, func(d *definition) {
		codec.Text(c, 14, &d.name)
		d.alias.transfer(c, 15)
		codec.Integer(c, 17, &d.datatype)
	})
	if c.Decoding {
		ch.birth = new(birth)
		for _, d := range definitions {
			ch.birth.add(d)
		}
		ch.birth.index()
	}
}

// transfer uses two tags, from this one on.
func (o *optional) transfer(c *codec.Codec, tag byte) {
	codec.Flag(c, tag, &o.isSet)
	codec.Integer(c, tag+1, &o.n)
}
