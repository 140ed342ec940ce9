package jsonrow

import (
	"sync"
	"unicode/utf8"

	"github.com/weirsql/weir/engine/internal/value"
	"github.com/weirsql/weir/internal/rawjson"
)

// Elements are those of a valid array.
type Elements struct {
	message []byte
	first   int
	// ends has where each of the first elements ends. The others are walked again.
	ends []uint32
}

// All yields the JSON of each element.
func (e Elements) All(yield func([]byte) bool) {
	for i, n := e.first, 0; e.message[i] != ']'; n++ {
		var end int
		if n < len(e.ends) {
			end = int(e.ends[n])
		} else {
			end, _ = rawjson.Skip(e.message, i)
		}
		if !yield(e.message[i:end]) {
			return
		}
		i = rawjson.SkipComma(e.message, end)
	}
}

// Split returns the elements of a message that is a valid JSON array. For any
// other message isArray is false: it is one row, which Decode will judge.
func Split(message []byte) (elements Elements, isArray bool, err error) {
	const worthATemplate = 1 << 10
	if len(message) > value.MaxBytes {
		return Elements{}, false, ErrTooLarge
	}
	scan := scanner{data: message}
	start := scan.space(0)
	if scan.at(start) != '[' {
		return Elements{}, false, nil
	}
	elements = Elements{message: message, first: scan.space(start + 1)}
	if len(message) >= worthATemplate {
		s := splitters.Get().(*splitter)
		elements.ends = s.split(message, elements.first)
		splitters.Put(s)
	}
	if elements.ends == nil {
		// The array around the rows does not count towards their depth.
		err = scan.finish(scan.array(start, -1))
	}
	return elements, true, err
}

// splitter validates the objects of an array by the template of an earlier one.
type splitter struct {
	template
	isLearnt bool
	end      [1]capture
	names    value.Arena
}

var (
	splitters = sync.Pool{New: func() any { return new(splitter) }}
	noFields  = NewShape()
)

// split returns where each element from i on ends, or nil unless the message is a valid array of objects.
func (s *splitter) split(message []byte, i int) (ends []uint32) {
	const leastBytesEach = 8 // which keeps ends smaller than the message
	scan := scanner{data: message}
	for misses := 0; scan.at(i) == '{' && len(ends) < len(message)/leastBytesEach; {
		length := 0
		if s.isLearnt && misses < mostCredit+len(ends)/2 {
			length = s.match(message[i:])
		}
		if length == 0 {
			end := scan.object(i, 0, nil, nil)
			if end == failed {
				return nil
			}
			length = end - i
			if misses%missesPerLesson == 0 {
				s.isLearnt = s.learn(message[i:end], noFields, &s.names)
				s.names.Reset()
			}
			misses++
		}
		if ends == nil {
			ends = make([]uint32, 0, len(message)/max(length, 4*leastBytesEach)+1)
		}
		ends = append(ends, uint32(i+length))
		i = scan.space(i + length)
		if scan.at(i) == ']' && scan.finish(i+1) == nil {
			return ends
		}
		if scan.at(i) != ',' {
			return nil
		}
		i = scan.space(i + 1)
	}
	return nil
}

// match returns the length of the object that starts text, or 0 unless it fits the template.
func (s *splitter) match(text []byte) int {
	v := run(s.program, text, s.end[:])
	if v == differs || v == fitsIfUTF8 && !utf8.Valid(text[:s.end[0].start]) {
		return 0
	}
	return int(s.end[0].start)
}
