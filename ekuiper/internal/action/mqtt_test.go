package action

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eclipse/paho.golang/paho"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/internal/testserver"
)

// subscribe returns the function that waits for the next message.
func subscribe(t *testing.T, address string) (next func() string) {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	messages := make(chan string, 100)
	client := paho.NewClient(paho.ClientConfig{Conn: conn, OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(r paho.PublishReceived) (bool, error) {
		p := r.Packet
		messages <- fmt.Sprintf("%s %d %t %v %s", p.Topic, p.QoS, p.Retain, p.Properties.User, p.Payload)
		return true, nil
	}}})
	_, err = client.Connect(t.Context(), &paho.Connect{CleanStart: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Disconnect(new(paho.Disconnect)) })
	_, err = client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: "#", QoS: 2, RetainAsPublished: true}}})
	require.NoError(t, err)
	return func() string { return <-messages }
}

func TestMqttPublishesInEachVersion(t *testing.T) {
	broker := testserver.SecureMosquitto(t)
	next := subscribe(t, broker.Address)
	plain := fmt.Sprintf(`"server":"tcp://%s",`, broker.Address)
	secure := fmt.Sprintf(`"server":%q,"username":"weir","password":%q,"rootCaPath":%[3]q,"certificationPath":%[3]q,"privateKeyPath":%q,`,
		broker.URL, testserver.Password, broker.Certificate.File, broker.Certificate.KeyFile)
	const row = `{"t":"a/b+"}`
	for properties, want := range map[string]string{
		plain + `"topic":"x/${msg.t}"`: `x/${msg.t} 1 false [] [` + row + `]`,
		plain + `"topic":"{{.t}}","sendSingle":true,"qos":0,"protocolVersion":"3.1"`:                               `a/b%2B 0 false [] ` + row,
		plain + `"topic":"{{index . 0 \"t\"}}/c","batchSize":1,"retained":true`:                                    `a/b%2B/c 1 true [] [[` + row + `]]`,
		secure + `"topic":"s","qos":2,"protocolVersion":"5","sendSingle":true,"properties":{"k":"{{.t}}","f":"g"}`: `s 2 false [{f g} {k a/b+}] ` + row,
	} {
		run(t, "mqtt", properties, Place{Data: props.Folder(filepath.Dir(broker.Certificate.File))}, row)
		assert.Equal(t, want, next())
	}
}

func TestMqtt5RefusesTheRowThatTheBrokerDoesAndWaitsOutAnOutage(t *testing.T) {
	rights := filepath.Join(t.TempDir(), "acl")
	require.NoError(t, os.WriteFile(rights, []byte("topic read #\ntopic write open/#\n"), 0o600))
	broker := testserver.MosquittoWith(t, "acl_file "+rights)
	next := subscribe(t, broker.Address)
	properties := fmt.Sprintf(`"server":%q,"topic":"{{.t}}","sendSingle":true,"protocolVersion":"5","retained":true`, broker.Address)
	c := run(t, "mqtt", properties, Place{}, `[{"t":"closed"},{"t":"open/1"}]`)
	assert.True(t, strings.HasPrefix(next(), "open/1 "))
	assert.Regexp(t, `^\[{"t":"closed"}\] .*not authorized`, deadLetters(t, c))

	broker.Stop()
	c.Send(`{"t":"open/2"}`)
	broker.Start()
	send(t, c)
	next = subscribe(t, broker.Address)
	assert.Contains(t, next()+next(), "open/2 ")
}
