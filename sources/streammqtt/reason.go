package streammqtt

import (
	"cmp"
	"fmt"
)

// reason is a reason code of MQTT 5, or the return code in a SUBACK of 3.1.1.
type reason byte

func reasonsOf(codes ...byte) []reason {
	reasons := make([]reason, len(codes))
	for i, code := range codes {
		reasons[i] = reason(code)
	}
	return reasons
}

func (r reason) isFailure() bool { return r >= 0x80 }

func (r reason) String() string {
	return fmt.Sprintf("%s (code 0x%02X)", cmp.Or(reasonTexts[r], "an unknown reason"), byte(r))
}

var reasonTexts = map[reason]string{
	0x00: "no fault",
	0x80: "no reason given",
	0x81: "a malformed packet",
	0x82: "a protocol error",
	0x83: "an error of the broker's own",
	0x85: "the clientId is not valid",
	0x86: "a bad user name or password",
	0x87: "not authorized",
	0x88: "the broker is unavailable",
	0x89: "the broker is busy",
	0x8A: "the client is banned",
	0x8B: "the broker is shutting down",
	0x8C: "a method of authentication that the broker does not take",
	0x8D: "the client was silent for too long",
	0x8E: "another client has taken the clientId",
	0x8F: "the topic filter is not valid",
	0x90: "the topic is not valid",
	0x91: "the packet id is in use",
	0x93: "too many publishes await their acknowledgement",
	0x94: "a topic alias is not valid",
	0x95: "a packet is too large",
	0x96: "the rate of messages is too high",
	0x97: "a quota is exceeded",
	0x98: "an administrator's action",
	0x99: "the payload's format is not valid",
	0x9A: "retained messages are not offered",
	0x9B: "the QoS is not offered",
	0x9C: "another server is to be used for now",
	0x9D: "the broker has moved",
	0x9E: "shared subscriptions are not offered",
	0x9F: "the rate of connections is too high",
	0xA0: "the connection has lasted as long as it may",
	0xA1: "subscription identifiers are not offered",
	0xA2: "wildcards are not offered",
}
