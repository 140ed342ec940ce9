package chaintest

import (
	"fmt"
	"testing"
)

const twoSinks = `{"id": "first", "type": "mqttClient"}, {"id": "second", "type": "mqttClient"}`

func endpointOf(kind, path, more string) string {
	return fmt.Sprintf(`{"id": %[1]q, "type": "endpoint/%[1]s", "routers": [{"from": {"path": %[2]q}, "to": {"path": "c:second"} %[3]s}]}`, kind, path, more)
}

func TestATopicEntersAsItsEndpointRoutesIt(t *testing.T) {
	for _, c := range []struct{ kind, path, taken, left string }{
		{"mqtt", "a/+/c", "a/b/c", "a/b"},
		{"streamMqtt", "$share/group/a/#", "a/b", "b"},
		{"streamMemory", "a/+", "a/b", "a"},
		{"streamKafka", "plant", "plant", "plant2"},
		{"streamRedis", "a.*", "a.b/c", "b.a"},
		{"streamZmq", "temp", "temperature", "tem"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			passes(t, chainOf(endpointOf(c.kind, c.path, ""), twoSinks),
				fmt.Sprintf("in %[1]s {}\nout second type=%[1]s meta.topic=%[1]s {}\nin %[2]s {}\nreject unrouted", c.taken, c.left))
		})
	}
}

func TestAPathEntersAsOverHTTP(t *testing.T) {
	passes(t, chainOf(endpointOf("http", "/sites/:site/*rest", `, "params": ["PUT"]`), twoSinks), `
		in /sites/north/a/b?unit=kw method=put {}
		out second type=/sites/north/a/b?unit=kw meta.site=north meta.rest=/a/b meta.unit=kw meta.topic="" {}
		in /sites/north/a {}
		reject unrouted
		in /sites method=PUT {}
		reject unrouted`)
}

func TestAMessageCanGoPastTheEndpoints(t *testing.T) {
	passes(t, chainOf(endpointOf("mqtt", "a", ""), twoSinks), `
		in {}
		out first type=row {}
		in type=ACK meta.Site="north side" {}
		out first type=ACK meta.Site="north side" {}
		in b to=c:second {}
		out second meta.topic=b {}
		in to=c {}
		out first {}`)
}

func TestEndpointsThatTakeEverything(t *testing.T) {
	file := endpointOf("streamFile", "", "")
	passes(t, chainOf(file, twoSinks), "in rows.csv {}\nout second {}")
	both := chainOf(file+","+endpointOf("streamSimulator", "", ""), twoSinks)
	passes(t, both, "in via=streamFile {}\nout second {}\nwait 1s")
	isRefused(t, both, "in rows.csv {}", "t:1: several endpoints could give this message; add via=streamFile")
	isRefused(t, both, "in via=streamfile {}", "did you mean streamFile?")
}

func TestARoutersSettingsApply(t *testing.T) {
	endpoints := `
		{"type": "endpoint/mqtt", "routers": [
			{"from": {"path": "raw", "processors": ["toHex"]}, "to": {"path": "c:second"}},
			{"from": {"path": "any"}, "to": {"path": "c:${node}"}}]},
		{"type": "endpoint/streamMqtt", "configuration": {"arrays": true}, "routers": [{"from": {"path": "rows"}, "to": {"path": "c:q"}}]}`
	chain := chainOf(endpoints, twoSinks+","+transform("SELECT a FROM stream"))
	passes(t, chain, `
		in raw base64=/wE=
		out second "FF01"
		in any meta.node=second {}
		out second {}
		in rows {"a": 1}
		out q meta.originalCount=1 {"a": 1}`)
	isRefused(t, chain, "in any meta.node=third {}", `t:1: the message is routed to "c:third"`)
}
