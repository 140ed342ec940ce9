package jsonrow

import (
	"strings"

	"github.com/weirsql/weir/engine/internal/value"
)

// skipNonFinite passes over NaN, Infinity or inf, in any letter case and with any sign, as Python and
// C's printf write them into JSON. For any other text it returns failed.
func skipNonFinite(data []byte, i int) int {
	if i < len(data) && (data[i] == '-' || data[i] == '+') {
		i++
	}
	for _, word := range [...]string{"nan", "infinity", "inf"} {
		if end := i + len(word); end <= len(data) && strings.EqualFold(value.View(data[i:end]), word) {
			return end
		}
	}
	return failed
}

// Normalize validates a message, and returns it with null in place of each NaN or infinity.
// If it has none, the result is the message itself.
func Normalize(message []byte) ([]byte, error) {
	if len(message) > value.MaxBytes {
		return nil, ErrTooLarge
	}
	scan := scanner{data: message}
	start, depth := scan.space(0), 0
	if scan.at(start) == '[' {
		depth = -1 // as in Split
	}
	if err := scan.finish(scan.skip(start, depth)); err != nil {
		return nil, err
	}
	if !scan.sawNonFinite {
		return message, nil
	}
	normal := make([]byte, 0, len(message))
	for i := 0; i < len(message); {
		if end := skipNonFinite(message, i); end != failed {
			normal, i = append(normal, "null"...), end
			continue
		}
		end := i + 1
		if message[i] == '"' {
			end, _ = scan.skipText(i)
		}
		normal, i = append(normal, message[i:end]...), end
	}
	return normal, nil
}

// nonFinite reads a value that is no other kind of JSON.
func (s *scanner) nonFinite(start, failsAt int) int {
	end := skipNonFinite(s.data, start)
	if end == failed {
		return s.fail(failsAt, "a value")
	}
	s.sawNonFinite = true
	return end
}
