package streammqtt

import (
	"fmt"
	"math"
	"time"

	"github.com/weirsql/weir/internal/secret"
)

// dialect encodes and decodes the packets that differ between versions of MQTT. Publishes from the broker are read apart, in place.
type dialect interface {
	encodeConnect(greeting) []byte
	encodeSubscribe(id uint16, filters []string, qos byte) []byte
	encodeUnsubscribe(id uint16, filters []string) []byte
	encodeReply(r reply, qos byte, id uint16) []byte

	// decodeConnack returns an error if the broker refuses the connection.
	decodeConnack(packet []byte) (terms, error)
	// decodeAnswer reads a SUBACK, an UNSUBACK, a PUBACK or a DISCONNECT.
	decodeAnswer(packet []byte) (answer, error)
}

// version is that of MQTT.
type version uint8

const (
	version311 version = iota
	version5
)

// parseVersion also takes 4, which is the number of 3.1.1 on the wire and in eKuiper.
func parseVersion(text string) (version, error) {
	switch text {
	case "", "3.1.1", "4":
		return version311, nil
	case "5", "5.0":
		return version5, nil
	}
	return 0, fmt.Errorf("protocolVersion is %.20q, and must be 3.1.1 or 5", text)
}

func (v version) dialect() dialect {
	if v == version5 {
		return dialect5{}
	}
	return dialect311{}
}

// greeting is what a CONNECT says.
type greeting struct {
	clientID, username, password string
	// clean asks for a new session, which ends with the connection.
	clean bool
}

// terms are what a broker says as it accepts a connection.
type terms struct {
	sessionPresent bool
	// sessionExpiry is how long the broker keeps the session after the connection ends.
	sessionExpiry time.Duration
	// keepAlive is how long the client may be silent.
	keepAlive time.Duration
	maxQoS    byte
	// receiveMaximum is how many of the client's publishes may await their acknowledgement.
	receiveMaximum int
	maxPacketBytes int
	// hasWildcards and hasShares are set if the broker offers such subscriptions.
	hasWildcards, hasShares bool
}

// forever is the sessionExpiry of a session that does not expire.
const forever = math.MaxUint32 * time.Second

// defaultTerms hold where the broker says nothing else. In MQTT 3.1.1 it cannot.
func defaultTerms() terms {
	return terms{
		sessionExpiry: forever, keepAlive: keepAlive, maxQoS: 2,
		receiveMaximum: math.MaxInt, maxPacketBytes: math.MaxInt, hasWildcards: true, hasShares: true,
	}
}

// checkSize refuses a packet at which the broker would hang up.
func (t *terms) checkSize(what string, packet []byte) error {
	if len(packet) > t.maxPacketBytes {
		return fmt.Errorf("%s has %d bytes, over the broker's limit of %d", what, len(packet), t.maxPacketBytes)
	}
	return nil
}

// answer is what a broker says of a request, or as it disconnects.
type answer struct {
	// id is the request's.
	id uint16
	// reasons has one for each filter of a request, and otherwise just one. MQTT 3.1.1 gives them only in a SUBACK.
	reasons []reason
	// remark is the broker's own text, and otherServer the address to which it refers the client. Both are often empty.
	remark, otherServer string
}

// explain puts one of the answer's reasons in words.
func (a *answer) explain(r reason) string {
	text := r.String()
	if a.remark != "" {
		text += fmt.Sprintf("; it says %.200q", secret.Hide(a.remark))
	}
	if a.otherServer != "" {
		text += fmt.Sprintf("; it refers to the server %.200q", a.otherServer)
	}
	return text
}
