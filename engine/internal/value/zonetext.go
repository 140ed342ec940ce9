package value

import (
	"fmt"
	"strings"
	"time"
)

// offset reads Z, or an offset such as +0200, which UTC or GMT may precede or stand for.
func (d *dateText) offset() {
	if d.word("Z") {
		d.zoned = true
		return
	}
	if d.word("UTC") || d.word("GMT") {
		d.zoned = true
	}
	west := strings.HasPrefix(d.rest, "-")
	if !d.skip("+-") {
		return
	}
	d.zoned, d.east = true, time.Duration(d.number(1, 2, 23))*time.Hour
	if d.skip(":") || d.rest != "" && d.rest[0]-'0' <= 9 {
		d.east += time.Duration(d.number(2, 2, 59)) * time.Minute
	}
	if west {
		d.east = -d.east
	}
}

// letters reads a zone's abbreviation, such as CEST, and reports whether there was one.
func (d *dateText) letters() bool {
	const longest = 6
	n := 0
	for n < len(d.rest) && d.rest[n]|0x20-'a' < 26 {
		n++
	}
	if n == 0 || n > longest {
		return false
	}
	d.abbreviation, d.rest = d.rest[:n], d.rest[n:]
	return true
}

// zone reads an offset, a zone's letters, or both, as in CEST+0200.
func (d *dateText) zone() {
	if len(d.rest) > 1 && d.letters() {
		d.rest = strings.TrimLeft(d.rest, " ")
	}
	d.offset()
}

// zoneName passes over what ends the text after an offset, and only names it again: CEST, (CEST) or [Europe/Paris].
func (d *dateText) zoneName() {
	name := strings.TrimLeft(d.rest, " ")
	if !d.zoned || name == "" {
		return
	}
	if ends := name[:1] + name[len(name)-1:]; ends == "()" || ends == "[]" {
		d.rest = ""
		return
	}
	// Where a zone has no letters, Go and date(1) write its offset in their place.
	again := dateText{rest: name}
	again.zone()
	isHalfDay := strings.EqualFold(name, "AM") || strings.EqualFold(name, "PM")
	if again.rest == "" && !again.bad && !isHalfDay && (!again.zoned || again.east == d.east) {
		d.rest = ""
	}
}

// isUniversal reports whether the letters that were read stand for UTC.
func (d *dateText) isUniversal() bool {
	return strings.EqualFold(d.abbreviation, "UTC") || strings.EqualFold(d.abbreviation, "GMT") || strings.EqualFold(d.abbreviation, "Z")
}

// byLetters returns the occurrence of a wall time at which the calendar's zone goes by these letters.
// Letters are not unique among zones, so any others are an error.
func (c *Calendar) byLetters(wall, first int64, letters string) (int64, error) {
	for _, t := range [...]int64{first, c.Zone.Again(wall, first)} {
		if name, _ := ZonedTime(t, c.Zone).GoTime().Zone(); strings.EqualFold(name, letters) {
			return t, nil
		}
	}
	return 0, fmt.Errorf("%s has no offset beside it, and is not what TIMEZONE (%s) is called at that time", strings.Clone(letters), c.Zone)
}
