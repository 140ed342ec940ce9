//go:build 386 || arm || mips || mipsle

package host

import (
	"errors"
	"reflect"

	"github.com/rulego/rulego/api/types"
	"github.com/rulego/rulego/endpoint"
	"github.com/rulego/rulego/endpoint/mqtt"
)

// On 32-bit machines RuleGo's MQTT endpoint has an atomic int64 four bytes off
// its alignment, so it panics on every message and loses it. Allocating the
// same endpoint four bytes further on puts that right.
func init() {
	shutdown, _ := reflect.TypeFor[mqtt.Mqtt]().FieldByName("GracefulShutdown")
	counter, found := shutdown.Type.FieldByName("activeOperations")
	if !found || (shutdown.Offset+counter.Offset)%8 == 0 {
		return
	}
	if err := errors.Join(
		endpoint.Registry.Unregister(mqtt.Type),
		endpoint.Registry.Register(&alignedMQTT{}),
		endpoint.Registry.RegisterAlias(mqtt.Type, "mqtt"),
	); err != nil {
		panic(err)
	}
}

// alignedMQTT stands in the registry, and makes stock endpoints.
type alignedMQTT struct{ mqtt.Mqtt }

func (a *alignedMQTT) New() types.Node {
	shifted := new(struct {
		_        uint32
		endpoint mqtt.Mqtt
	})
	shifted.endpoint.Config = a.Mqtt.New().(*mqtt.Mqtt).Config
	return &shifted.endpoint
}
