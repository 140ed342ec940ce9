package streaminto

import (
	"strconv"
	"strings"
)

// besideStream returns a start for keys that are the stream's own and that a cluster puts in its slot, as one script's keys must be.
func besideStream(stream string) string {
	_, opened, _ := strings.Cut(stream, "{")
	switch {
	case strings.Index(opened, "}") > 0: // it has a hash tag
		return stream + ":"
	case !strings.Contains(stream, "}"):
		return "{" + stream + "}"
	}
	// No tag can hold a }, so another with the same slot stands in.
	for n, wanted := 0, slotOf(stream); ; n++ {
		if tag := strconv.Itoa(n); slotOf(tag) == wanted {
			return "{" + tag + "}" + stream
		}
	}
}

// slotOf is the cluster's hash: CRC-16/XMODEM, over 16,384 slots.
func slotOf(text string) uint16 {
	var crc uint16
	for i := range len(text) {
		crc ^= uint16(text[i]) << 8
		for range 8 {
			crc = crc<<1 ^ crc>>15*0x1021
		}
	}
	return crc % 16384
}
