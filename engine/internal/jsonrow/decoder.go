package jsonrow

import (
	"encoding/binary"
	"slices"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// Decoder decodes the rows of one stream. Senders spell their rows alike, so bytes that are the same as ones it has
// validated need neither validating nor looking up. It expects a row to fit the template of an earlier one, and
// otherwise each name to stand where the last row had it.
type Decoder struct {
	*Shape
	// templates starts with the one that has fitted last.
	templates []template
	captures  []capture
	// credit rises with each row that fits and falls with each that does not. Once it is spent, templates rest for so many rows.
	credit, rest int
	misses       uint
	leads        []lead
}

const (
	mostTemplates = 4
	mostCredit    = 16
	restingRows   = 256
	// missesPerLesson makes learning a small part of the work once there is no free template.
	missesPerLesson = 61
)

// Decode is Shape.Decode.
func (d *Decoder) Decode(row []byte, slots []value.Value, arena *value.Arena) error {
	if d.isTried(row) && len(d.templates) > 0 && d.templates[0].decode(row, slots, d.captures) {
		d.credit = min(d.credit+1, mostCredit)
		return d.ApplySchema(slots, arena)
	}
	return d.decodeUnlikeLast(row, slots, arena)
}

// isTried reports whether a row is held against the templates.
func (d *Decoder) isTried(row []byte) bool { return d.rest == 0 && len(row) <= value.MaxBytes }

func (d *Decoder) decodeUnlikeLast(row []byte, slots []value.Value, arena *value.Arena) error {
	isTried := d.isTried(row)
	for i := 1; isTried && i < len(d.templates); i++ {
		if d.templates[i].decode(row, slots, d.captures) {
			d.templates[0], d.templates[i] = d.templates[i], d.templates[0]
			d.credit = min(d.credit+1, mostCredit)
			return d.ApplySchema(slots, arena)
		}
	}
	scan := scanner{data: row, arena: arena, leads: d.leads, learns: true}
	err := d.decode(&scan, slots)
	if len(scan.leads) > len(d.leads) {
		d.leads = scan.leads
	}
	switch {
	case !isTried:
		d.rest = max(d.rest-1, 0)
	case err == nil:
		d.noteMiss(row, arena)
	}
	return err
}

// noteMiss takes a valid row that has fitted no template.
func (d *Decoder) noteMiss(row []byte, arena *value.Arena) {
	d.misses++
	d.credit--
	if d.credit < -mostCredit {
		d.credit, d.rest = 0, restingRows
	}
	// The first row of its kind may never come again.
	isEarly := len(d.templates) < mostTemplates && d.misses%2 == 0 && d.misses <= 4*mostTemplates
	if !isEarly && d.misses%missesPerLesson != 0 {
		return
	}
	// The new template takes the place of the last, or the room of one that was given up.
	kept := min(len(d.templates), mostTemplates-1)
	d.templates = slices.Grow(d.templates[:kept], 1)[:kept+1]
	t := &d.templates[kept]
	if t.learn(row, d.Shape, arena) {
		if len(d.captures) < t.captures {
			d.captures = make([]capture, t.captures)
		}
		if run(t.program, row, d.captures) != differs {
			return
		}
	}
	t.program, d.templates = value.Recycle(t.program), d.templates[:kept]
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
				slots[l.slot] = Decimal(mantissa, decimals, value.View(data[start:end:end]))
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
