// Command host is a small RuleGo program with streaming SQL. It sends some readings through chain.json, and prints the results.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"

	"github.com/weirsql/weir" // registers the SQL nodes
)

//go:embed chain.json
var chain []byte

var readings = []string{
	`{"ts": "2025-03-01T08:00:10Z", "device": "boiler", "celsius": 70}`,
	`{"ts": "2025-03-01T08:00:20Z", "device": "chiller", "celsius": 5}`,
	`{"ts": "2025-03-01T08:00:40Z", "device": "boiler", "celsius": 80}`,
	`{"ts": "2025-03-01T08:01:10Z", "device": "boiler", "celsius": 90}`,
}

func main() {
	config := rulego.NewConfig()
	config.OnEnd = func(_ types.RuleContext, message types.RuleMsg, err error, relation string) {
		switch relation {
		case "stream_event": // the rows of a window
			fmt.Println(message.GetData())
		case types.Failure:
			log.Printf("rejected %s: %v", message.GetData(), err)
		}
	}
	engine, err := rulego.New("means", chain, rulego.WithConfig(config))
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Stop(context.Background())

	for _, reading := range readings {
		engine.OnMsgAndWait(types.NewMsg(0, "reading", types.JSON, types.NewMetadata(), reading))
	}
	weir.Flush(engine) // the input has ended, so close the last window
}
