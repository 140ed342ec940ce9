package ekuiper

import (
	"fmt"
	"net/http"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/weirsql/weir/internal/testserver"
)

// joinBroker has the site receive the topics under result/, and returns what publishes.
func (s *site) joinBroker(server string) (publish func(topic, payload string)) {
	await := func(token paho.Token) {
		token.Wait()
		require.NoError(s, token.Error())
	}
	client := paho.NewClient(paho.NewClientOptions().AddBroker(server))
	await(client.Connect())
	s.Cleanup(func() { client.Disconnect(0) })
	await(client.Subscribe("result/#", 1, func(_ paho.Client, m paho.Message) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.received[m.Topic()] = append(s.received[m.Topic()], string(m.Payload()))
	}))
	return func(topic, payload string) { await(client.Publish(topic, 1, false, payload)) }
}

func TestEKuipersQuickStart(t *testing.T) {
	t.Parallel()
	broker := "tcp://" + testserver.Mosquitto(t)
	s := newSite(t, func(s *site) { s.options.Environment = []string{"MQTT_SOURCE__DEFAULT__SERVER=" + broker} })
	publish := s.joinBroker(broker)
	assert.Equal(t, "Stream demo is created.",
		s.do("POST /streams", `{"sql":"create stream demo (temperature float, humidity bigint) WITH (FORMAT=\"JSON\", DATASOURCE=\"demo\")"}`))
	s.do("POST /rules", `{"id": "rule1", "sql": "SELECT * FROM demo", "actions": [{"log": {}}]}`)
	s.do("POST /rules", fmt.Sprintf(`{
		"id": "myRule",
		"sql": "SELECT count(*), avg(temperature) as avg_temp, max(humidity) as max_hum from demo group by TUMBLINGWINDOW(ss, 5) HAVING avg_temp > 30;",
		"actions": [{"mqtt": {"server": %q, "topic": "result/myRule", "sendSingle": true}}]
	}`, broker))
	publish("demo", `{"temperature":31.2, "humidity": 77}`)
	s.expect("result/myRule", `{"count":1,"avg_temp":31.2,"max_hum":77}`)
	assert.Contains(t, s.logged(), `sink result for rule rule1: [{`)
	assert.Subset(t, s.get("/rules/myRule/status"), object{"status": "running", "source_demo_0_records_in_total": 1.0, "op_3_window_0_records_in_total": 1.0})
	assert.Equal(t, "Rule myRule was stopped.", s.do("POST /rules/myRule/stop"))
}

func TestConnectionsAndSessions(t *testing.T) {
	t.Parallel()
	broker, s := "tcp://"+testserver.Mosquitto(t), newSite(t)
	publish := s.joinBroker(broker)
	s.do("POST /connections", object{"id": "plant", "typ": "mqtt", "props": object{"server": "tcp://" + testserver.FreeAddress(t)}})
	assert.Equal(t, "disconnected", s.get("/connections/plant")["status"])
	s.do("PUT /connections/plant", object{"typ": "mqtt", "props": object{"server": broker}})
	s.do("POST /metadata/sources/connection/mqtt", object{"connectionSelector": "plant"})
	s.do("PUT /metadata/sources/mqtt/confKeys/plant", object{"connectionSelector": "plant"})
	s.declare(`CREATE STREAM demo () WITH (DATASOURCE="demo", CONF_KEY="plant")`)
	s.do("POST /rules", s.rule("r", "SELECT a FROM demo"))

	s.stop()
	publish("demo", `{"a":"while Weir is away"}`)
	s.start()
	s.expect("r", `{"a":"while Weir is away"}`)
	assert.JSONEq(t, `[{"id":"plant","typ":"mqtt","props":{"server":"`+broker+`"},"isNamed":true,"status":"connected","refCount":1}]`, s.do("GET /connections"))
	assert.Contains(t, s.do("GET /connections?forceAll=true"), `"id":"r-source_demo"`)
	s.refuses("DELETE /connections/plant", nil, http.StatusBadRequest, "can't be dropped due to rule references [r]")

	s.do("POST /rules/r/stop")
	publish("demo", `{"a":"while the rule is stopped"}`)
	s.do("POST /rules/r/start")
	publish("demo", `{"a":"after"}`)
	s.expect("r", `{"a":"after"}`)
	s.do("DELETE /rules/r")
	s.do("DELETE /connections/plant")
	s.restart()
	assert.Equal(t, "[]", s.do("GET /connections"))
}
