package value

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Pattern is a layout that date_format writes. It has the letters of a Layout, but needs
// no particular field, and a word that is not made of fields stays as it is.
type Pattern struct {
	parts []layoutPart
	// halfDays is set when it has AM or PM, beside which h counts to 12.
	halfDays bool
	// native is a layout of package time, for a pattern that has none of our letters.
	native string
}

var (
	ownField = regexp.MustCompile(`YY|yy|MM|DD|dd|EEE|HH|hh|mm|MI|mi|SS|ss|XXX|M\W+d\b|\bd\W+M\b|\bH:m\b|^z+$`)
	strftime = regexp.MustCompile(`%[YymdHMSFT]`)
	// word is a run of Latin letters, which the T of ISO 8601 ends.
	word = regexp.MustCompile(`^[A-SU-Za-z]+`)
)

// ParsePattern keeps other text apart from the fields. StreamSQL hands it all to
// time.Format, which rewrites any digit. A layout with no field of ours is Go's own, as there.
func ParsePattern(text string) (*Pattern, error) {
	if !ownField.MatchString(text) {
		if strftime.MatchString(text) {
			return nil, errors.New("a layout has no % fields: write one such as 'yyyy-MM-dd HH:mm:ss'")
		}
		return &Pattern{native: text}, nil
	}
	p := new(Pattern)
	var has [fieldCount]bool
	for rest := text; rest != ""; {
		letters := word.FindString(rest)
		if letters != "" {
			p.parts, rest = append(p.parts, wordParts(letters, &has)...), rest[len(letters):]
			continue
		}
		part := nextPart(rest, false)
		if part.text == "''" {
			part.literal = part.text
		}
		p.parts, rest = append(p.parts, part), rest[len(part.text):]
	}
	for i := 2; i < len(p.parts); i++ {
		if p.parts[i].field == month && p.parts[i-1].literal == ":" && p.parts[i-2].field == hour {
			return nil, errors.New("MM after the hour would write the month: write mm for the minutes")
		}
	}
	p.halfDays = has[halfDay]
	return p, nil
}

// wordParts splits a run of letters, and adds its fields to has. A doubled letter is a field anywhere.
// A single one is a field only in a word that is all new fields, such as ssZ, and not in one such as days.
func wordParts(letters string, has *[fieldCount]bool) (parts []layoutPart) {
	allFields, hasDoubled, seen := true, false, *has
	for rest := letters; rest != ""; {
		part := nextPart(rest, seen[second])
		allFields = allFields && part.field != literal && !seen[part.field]
		hasDoubled = hasDoubled || len(part.text) > 1
		seen[part.field] = true
		parts, rest = append(parts, part), rest[len(part.text):]
	}
	for i, part := range parts {
		isField := allFields && (hasDoubled || len(parts) == 1) || len(part.text) > 1 && part.field < halfDay || len(part.text) > 2
		if !isField || part.field == literal {
			parts[i] = layoutPart{literal: part.text}
		}
		has[parts[i].field] = true
	}
	return parts
}

// Append writes t in the pattern.
func (p *Pattern) Append(dst []byte, t time.Time) []byte {
	if p.parts == nil {
		return t.AppendFormat(dst, p.native)
	}
	for _, part := range p.parts {
		dst = p.appendPart(dst, part, t)
	}
	return dst
}

func (p *Pattern) appendPart(dst []byte, part layoutPart, t time.Time) []byte {
	width := len(part.text)
	switch part.field {
	case year:
		if width == 2 {
			return appendPadded(dst, t.Year()%100, 2)
		}
		return appendPadded(dst, t.Year(), 4)
	case month:
		if width > 2 {
			return appendName(dst, t.Month().String(), width)
		}
		return appendPadded(dst, int(t.Month()), width)
	case day:
		return appendPadded(dst, t.Day(), min(width, 2))
	case hour:
		if p.halfDays && part.text[0] == 'h' {
			return appendPadded(dst, (t.Hour()+11)%12+1, min(width, 2))
		}
		return appendPadded(dst, t.Hour(), min(width, 2))
	case minute:
		return appendPadded(dst, t.Minute(), min(width, 2))
	case second:
		return appendPadded(dst, t.Second(), min(width, 2))
	case fraction:
		return appendPadded(dst, t.Nanosecond(), 9)[:len(dst)+min(width, 9)]
	case halfDay:
		return t.AppendFormat(dst, "PM")
	case weekday:
		return appendName(dst, t.Weekday().String(), width)
	case zoneOffset:
		if strings.HasPrefix(part.text, "X") && width < 3 {
			return t.AppendFormat(dst, "Z0700")
		}
		return t.AppendFormat(dst, "Z07:00")
	case zoneLetters:
		return t.AppendFormat(dst, "MST")
	default:
		return append(dst, part.literal...)
	}
}

func appendPadded(dst []byte, n, width int) []byte {
	for least := 10; width > 1; width, least = width-1, least*10 {
		if n < least {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

// appendName writes a name whole for four letters of the pattern, and else its first three.
func appendName(dst []byte, name string, width int) []byte {
	if width < 4 {
		name = name[:3]
	}
	return append(dst, name...)
}
