package streammqtt

import (
	"io"
	"math"
	"strings"
	"testing"
	"time"

	packets5 "github.com/eclipse/paho.golang/packets"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
	"github.com/weirsql/weir/sources/internal/sourcetest"
)

func TestItSpeaks311UnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	for _, version := range []any{nil, "", "3.1.1", "3.1", 4} {
		broker := newScriptedBroker(t)
		sourcetest.Start(t, setup(broker.address, keys{"protocolVersion": version}, "t"))
		p := broker.accept(noSession)
		assert.EqualValues(t, 4, p.hello.ProtocolVersion, version)
		p.drop()
	}
}

func TestWhatItAsksOfABrokerOf5(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config keys
		expiry *uint32
	}{
		"a lasting session":      {keys{"clientId": "c"}, pointerTo[uint32](math.MaxUint32)},
		"with cleanSession":      {keys{"clientId": "c", "cleanSession": true}, nil},
		"with no place for data": {nil, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := newScriptedBroker(t)
			sourcetest.Start(t, setup(broker.address, with5(c.config), "t"))
			p := broker.awaitConnect5()
			defer p.drop()
			assert.Equal(t, c.expiry == nil, p.hello.CleanStart)
			assert.Equal(t, &packets5.Properties{SessionExpiryInterval: c.expiry, ReceiveMaximum: pointerTo[uint16](1024)}, p.hello.Properties)
			p.send(new(packets5.Connack))
			assert.Equal(t, []packets5.SubOptions{{Topic: "t", QoS: 1}}, expect5[*packets5.Subscribe](p).Subscriptions)
		})
	}
}

func TestWhatABrokerOf5SaysIsInTheLog(t *testing.T) {
	t.Parallel()
	type script = []io.WriterTo
	raw := strings.NewReader
	accepts := func(terms packets5.Properties) io.WriterTo { return &packets5.Connack{Properties: &terms} }
	accepted := func() io.WriterTo { return new(packets5.Connack) }
	for name, c := range map[string]struct {
		says script
		want string
	}{
		"only 3.1.1":         {script{raw("\x20\x02\x00\x01")}, `set protocolVersion to "3.1.1"`},
		"another version":    {script{&packets5.Connack{ReasonCode: 0x84}}, `set protocolVersion to "3.1.1"`},
		"a refusal in 3.1.1": {script{raw("\x20\x02\x00\x05")}, "not Authorized"},
		"a short refusal":    {script{raw("\x20\x02\x00\x8a")}, "the client is banned"},
		"nothing":            {nil, "or when it does not speak MQTT 5"},
		"moved": {
			script{&packets5.Connack{ReasonCode: 0x9D, Properties: &packets5.Properties{ReasonString: "new\nrack", ServerReference: "other"}}},
			`it refuses the connection: the broker has moved (code 0x9D); it says "new\nrack"; it refers to the server "other"`,
		},
		"an unknown code":   {script{&packets5.Connack{ReasonCode: 0xF0}}, "an unknown reason (code 0xF0)"},
		"busy at once":      {script{&packets5.Disconnect{ReasonCode: 0x89}}, "it ended the connection: the broker is busy"},
		"taken over":        {script{accepted(), publish5(0, "t/a", ""), raw("\xe0\x01\x8e")}, "it ended the connection: another client has taken the clientId"},
		"a bare DISCONNECT": {script{accepted(), raw("\xe0\x00")}, "it ended the connection: no fault"},
		"a refused filter":  {script{accepted(), &packets5.Suback{PacketID: 1, Reasons: []byte{0x87}}}, `subscription to "$share/g/t/#": not authorized`},
		"no wildcards":      {script{accepts(packets5.Properties{WildcardSubAvailable: new(byte)})}, "it offers no filters with wildcards"},
		"no shares":         {script{accepts(packets5.Properties{SharedSubAvailable: new(byte)})}, "it offers no shared subscriptions"},
		"tiny packets":      {script{accepts(packets5.Properties{MaximumPacketSize: pointerTo[uint32](10)})}, "over the broker's limit of 10"},
		"a short session":   {script{accepts(packets5.Properties{SessionExpiryInterval: pointerTo[uint32](3600)})}, "keeps messages for only 1h0m0s"},
		"a topic alias":     {script{accepted(), &packets5.Publish{Properties: &packets5.Properties{TopicAlias: pointerTo[uint16](1)}}}, "offers no topic aliases"},
		"no properties":     {script{accepted(), raw("\x30\x03\x00\x01t")}, errProtocol.Error()},
		"long properties":   {script{accepted(), raw("\x30\x04\x00\x01t\x01")}, errProtocol.Error()},
		"an AUTH":           {script{accepted(), raw("\xf0\x00")}, errProtocol.Error()},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := newScriptedBroker(t)
			chain := sourcetest.Start(t, setup(broker.address, with5(keys{"clientId": "c"}), "$share/g/t/#"))
			p := broker.awaitConnect5()
			defer p.drop()
			p.send(c.says...)
			if c.says == nil {
				p.drop()
			}
			chain.AwaitLog(c.want)
		})
	}
}

func TestMosquittoSaysWhyItRefusesAClientOf5(t *testing.T) {
	t.Parallel()
	broker := testserver.SecureMosquitto(t)
	chain := sourcetest.Start(t, setup(broker.Address, with5(keys{"username": "weir", "password": "wrong-secret"}), "t"))
	require.ErrorContains(t, chain.AwaitSource(sourcetest.Away).Fault, "not authorized (code 0x87)")
	assert.NotContains(t, chain.Log(), "secret")
}

func TestItPingsAsOftenAsTheBrokerAsks(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := sourcetest.Start(t, setup(broker.address, with5(keys{"clientId": "c"}), "t"))
	message := publish5(1, "t", "once")
	p := broker.accept5(noSession, packets5.Properties{})
	p.send(message)
	expect5[*packets5.Puback](p)
	p.drop()

	began := time.Now()
	p = broker.accept5(sessionPresent, packets5.Properties{ServerKeepAlive: pointerTo[uint16](1)})
	defer p.drop()
	expect5[*packets5.Pingreq](p)
	assert.Less(t, time.Since(began), keepAlive/3)

	// So early a ping does not show that the broker has nothing to send again.
	message.Duplicate = true
	p.send(new(packets5.Pingresp), message)
	expect5[*packets5.Puback](p)
	assert.Len(t, chain.Taken(), 1)
}

func TestItKeepsToTheBrokersMaximumQoS(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := startEcho(t, setup(broker.address, with5(keys{"qos": 2}), "t"))
	p := broker.accept5(noSession, packets5.Properties{MaximumQOS: pointerTo[byte](1)})
	chain.AwaitLog("granted only QoS 1")
	p.drop()
	p = broker.accept5(noSession, packets5.Properties{MaximumQOS: new(byte)})
	defer p.drop()
	chain.AwaitLog("granted only QoS 0")
	p.send(publish5(0, "t", "{}"))
	assert.Zero(t, expect5[*packets5.Publish](p).QoS)
}

func TestRepliesKeepToTheBrokersLimits(t *testing.T) {
	t.Parallel()
	broker := newScriptedBroker(t)
	chain := startEcho(t, setup(broker.address, with5(nil), "t"))
	p := broker.accept5(noSession, packets5.Properties{ReceiveMaximum: pointerTo[uint16](1), MaximumPacketSize: pointerTo[uint32](100)})
	defer p.drop()
	expectReply := func(body string, qos byte) uint16 {
		t.Helper()
		got := expect5[*packets5.Publish](p)
		require.Equal(t, body, string(got.Payload))
		require.Equal(t, qos, got.QoS)
		return got.PacketID
	}
	p.send(publish5(0, "t", "1"), publish5(0, "t", strings.Repeat("x", 100)), publish5(0, "t", "2"), publish5(1, "t", "3"))
	first := expectReply("1", 1)
	expect5[*packets5.Puback](p) // so the other replies wait
	p.send(&packets5.Puback{PacketID: first, ReasonCode: 0x87})
	expectReply("2", 1)
	chain.AwaitLog("not authorized")
	chain.AwaitLog("over the broker's limit of 100")

	chain.Close()
	expectReply("3", 0)
}

func TestAFilterThatTheBrokerKeepsIsRemovedAgain(t *testing.T) {
	t.Parallel()
	broker, data := newScriptedBroker(t), t.TempDir()
	chain := sourcetest.Start(t, keptIn(t, data, setup(broker.address, with5(nil), "a", "b", "c")))
	broker.accept5(noSession, packets5.Properties{})
	chain.Close()

	chain = sourcetest.Start(t, keptIn(t, data, setup(broker.address, with5(nil), "a")))
	p := broker.accept5(sessionPresent, packets5.Properties{})
	p.send(&packets5.Unsuback{PacketID: expect5[*packets5.Unsubscribe](p).PacketID, Reasons: []byte{0x11, 0x87}}, publish5(1, "a", ""))
	expect5[*packets5.Puback](p)
	assert.Contains(t, chain.Log(), `"c": not authorized`)
	p.drop()
	p = broker.accept5(sessionPresent, packets5.Properties{})
	defer p.drop()
	assert.Equal(t, []string{"c"}, expect5[*packets5.Unsubscribe](p).Topics)
}

func TestAChangeOfVersionKeepsTheSession(t *testing.T) {
	t.Parallel()
	broker, data := testserver.Mosquitto(t), t.TempDir()
	retain(t, broker, "s/door", 1, "shut")
	assert.Equal(t, []string{"shut"}, runOnce(t, broker, keptIn(t, data, setup(broker, nil, "s/#", "$share/g/shared"))))
	for _, config := range []keys{with5(nil), with5(keys{"qos": 2}), with5(nil), nil} {
		newDevice(t, broker).deliver(publish5(0, "s/a", "queued"), publish5(0, "shared", "shared"))
		assert.Equal(t, []string{"queued", "shared"}, runOnce(t, broker, keptIn(t, data, setup(broker, config, "s/#", "$share/g/shared"))), config)
	}
}
