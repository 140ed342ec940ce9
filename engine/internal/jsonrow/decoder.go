package jsonrow

import (
	"encoding/binary"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// Decoder decodes the rows of one stream. Senders spell their rows alike, so it expects each name where the last row
// had it: bytes that are the same as ones it has validated need neither validating nor looking up.
type Decoder struct {
	*Shape
	leads []lead
}

// Decode is Shape.Decode.
func (d *Decoder) Decode(row []byte, slots []value.Value, arena *value.Arena) error {
	scan := scanner{data: row, arena: arena, leads: d.leads, learns: true}
	err := d.decode(&scan, slots)
	if len(scan.leads) > len(d.leads) {
		d.leads = scan.leads
	}
	return err
}

// lead is the text before a member's value, such as `,"name":`, with the slot that it names in an object.
type lead struct {
	// Three words, which may overlap, cover the text. mask cuts the first to one that is shorter than a word.
	head, middle, tail, mask uint64
	length, slot             int
	object                   *Shape
	opens                    bool // it starts with the object's brace
}

const word, longestLead, mostLeads = 8, 3 * word, 64

func wordAt(data []byte, i int) uint64 { return binary.LittleEndian.Uint64(data[i : i+word : i+word]) }

// learn notes the lead that lies from start to end as that of the member at hand.
func (s *scanner) learn(start, end int, object, field *Shape, opens bool) {
	if s.member >= mostLeads {
		return
	}
	if s.member == len(s.leads) {
		s.leads = append(s.leads, lead{})
	}
	l, length := &s.leads[s.member], end-start
	s.member++
	if length > longestLead || start+word > len(s.data) || field != nil && len(field.below) > 0 {
		return
	}
	mask := ^uint64(0) >> (8 * max(0, word-length))
	*l = lead{head: wordAt(s.data, start) & mask, mask: mask, length: length, slot: noSlot, object: object, opens: opens}
	if length > word {
		l.tail = wordAt(s.data, end-word)
	}
	if length > 2*word {
		l.middle = wordAt(s.data, start+word)
	}
	if field != nil {
		l.slot = field.slot
	}
}

// familiar reads members from i on, for as long as they have the leads expected and simple values. It returns where it stopped.
func (s *scanner) familiar(i int, object *Shape, opens bool, slots []value.Value) int {
	for data := s.data; s.member < len(s.leads); s.member, opens = s.member+1, false {
		l := &s.leads[s.member]
		start := i + l.length
		if l.object != object || l.opens != opens || start >= len(data) || i+word > len(data) || wordAt(data, i)&l.mask != l.head ||
			l.length > word && (wordAt(data, start-word) != l.tail || l.length > 2*word && wordAt(data, i+word) != l.middle) {
			break
		}
		switch c := data[start]; {
		case c == '"':
			end := rawjson.SkipPlain(data, start+1)
			if end == len(data) || data[end] != '"' {
				return i
			}
			i = end + 1
			if l.slot != noSlot {
				slots[l.slot] = value.Text(value.View(data[start+1 : end : end]))
			}
		case c <= '9':
			mantissa, decimals, end := shortNumber(data, start)
			if end == failed {
				return i
			}
			i = end
			if l.slot != noSlot {
				slots[l.slot] = decimal(mantissa, decimals, value.View(data[start:end:end]))
			}
		default:
			v, end := literal(data, start)
			if end == failed {
				return i
			}
			i = end
			if l.slot != noSlot {
				slots[l.slot] = v
			}
		}
	}
	return i
}
