package scalar

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/weirsql/weir/engine/internal/eval"
	"github.com/weirsql/weir/engine/internal/value"
)

// layoutPart is literal text, then a field in the notation of time.Format.
type layoutPart struct {
	text, field string
	// drop is left out where the field starts with it: time.Format knows no fraction without a point, and no hour without a zero.
	drop byte
}

var (
	layoutFields = map[string]string{
		"YYYY": "2006", "yyyy": "2006", "YY": "06", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1",
		"DD": "02", "dd": "02", "d": "2", "EEEE": "Monday", "EEE": "Mon", "HH": "15", "hh": "15",
		"mm": "04", "MI": "04", "mi": "04", "SS": "05", "ss": "05", "XXX": "Z07:00", "a": "PM",
	}
	// A single letter is a field only where it is no part of a word.
	layoutField = regexp.MustCompile(`'[^']+'|S{3,9}|YYYY|yyyy|YY|yy|M{2,4}|DD|dd|E{3,4}|HH|hh|mm|MI|mi|SS|ss|XXX|\b[Mda]\b|\b[Hh]:`)
	ownField    = regexp.MustCompile(`YY|yy|MM|DD|dd|EEE|HH|hh|mm|MI|mi|SS|ss|XXX|M\W+d\b|\bd\W+M\b`)
	strftime    = regexp.MustCompile(`%[YymdHMSFT]`)
)

// parseLayout keeps other text apart from the fields. StreamSQL hands it all to
// time.Format, which rewrites any digit. A layout with no field of ours is Go's own, as there.
func parseLayout(layout string) (pieces []layoutPart, _ error) {
	if !ownField.MatchString(layout) {
		if strftime.MatchString(layout) {
			return nil, errors.New("a layout has no % fields: write one such as 'yyyy-MM-dd HH:mm:ss'")
		}
		return []layoutPart{{field: layout}}, nil
	}
	halfDays := slices.Contains(layoutField.FindAllString(layout, -1), "a")
	end := 0
	for _, match := range layoutField.FindAllStringIndex(layout, -1) {
		letters := layout[match[0]:match[1]]
		piece := layoutPart{text: layout[end:match[0]], field: layoutFields[letters]}
		switch {
		case letters[0] == '\'':
			piece.text += strings.Trim(letters, "'")
		case strings.HasPrefix(letters, "SSS"):
			piece.field, piece.drop = "."+strings.Repeat("0", len(letters)), '.'
		case letters == "hh" && halfDays:
			piece.field = "03"
		case letters == "h:" && halfDays:
			piece.field = "3:"
		case letters == "h:", letters == "H:":
			piece.field, piece.drop = "15:", '0'
		}
		pieces, end = append(pieces, piece), match[1]
	}
	return append(pieces, layoutPart{text: layout[end:]}), nil
}

func dateFormat(env *eval.Env, layout []layoutPart, args []value.Value) value.Value {
	t, mark := goTime(env, args[0]), env.Arena.Mark()
	for _, part := range layout {
		start := env.Arena.Mark() + len(part.text)
		out := t.AppendFormat(append(env.Arena.Buf, part.text...), part.field)
		if part.drop != 0 && out[start] == part.drop {
			out = slices.Delete(out, start, start+1)
		}
		env.Arena.Buf = out
	}
	return value.Text(env.Arena.Since(mark))
}
