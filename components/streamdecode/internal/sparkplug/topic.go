package sparkplug

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// kind is what a message says. The numbers are stored, so they never change.
type kind uint8

const (
	// fromHost is a command or a host application's state. Neither is a device's report.
	fromHost kind = iota
	nodeBirth
	deviceBirth
	data
	nodeDeath
	deviceDeath
)

func (k kind) isBirth() bool { return k == nodeBirth || k == deviceBirth }

// edgeID names an edge node.
type edgeID struct{ group, node string }

// topic says who sent a message, and what it is.
type topic struct {
	edgeID
	// device is empty for the edge node itself.
	device string
	kind   kind
}

var messageTypes = map[string]struct {
	kind      kind
	hasDevice bool
}{
	"NBIRTH": {nodeBirth, false}, "NDATA": {data, false}, "NDEATH": {nodeDeath, false}, "NCMD": {fromHost, false},
	"DBIRTH": {deviceBirth, true}, "DDATA": {data, true}, "DDEATH": {deviceDeath, true}, "DCMD": {fromHost, true},
}

var errNoTopic = errors.New("the message has no topic in its metadata, and only that says who sent it")

func parseTopic(text string) (topic, error) {
	if text == "" {
		return topic{}, errNoTopic
	}
	rest, inNamespace := strings.CutPrefix(text, "spBv1.0/")
	group, rest, _ := strings.Cut(rest, "/")
	messageType, rest, hasNode := strings.Cut(rest, "/")
	if group == "STATE" && !hasNode { // before Sparkplug 3.0 it lay outside the namespace
		return topic{kind: fromHost}, nil
	}
	node, device, hasDevice := strings.Cut(rest, "/")
	expected, isKnown := messageTypes[messageType]
	hasIDs := group != "" && node != "" && hasDevice == (device != "") && !strings.Contains(device, "/")
	if !inNamespace || !isKnown || !hasIDs || hasDevice != expected.hasDevice || !utf8.ValidString(text) {
		return topic{}, fmt.Errorf("the topic %.200q is not like spBv1.0/GROUP/NDATA/NODE or spBv1.0/GROUP/DDATA/NODE/DEVICE", text)
	}
	return topic{edgeID{group, node}, device, expected.kind}, nil
}
