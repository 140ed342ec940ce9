// Command server is a stock RuleGo host that does what RuleGo-Server does with a chain:
//
//	server DATA_DIR CHAIN.json <ROWS.jsonl
//
// It loads the plugins, finds each node's form, deploys, saves again after every row, and stops.
// It imports nothing of Weir: release/check adds the import, or the plugin.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/rulego/rulego"
	"github.com/rulego/rulego/api/types"
)

func main() {
	plugins, err := filepath.Glob(filepath.Join(os.Args[1], "plugins", "*.so"))
	must(err)
	for _, path := range plugins {
		must(rulego.Registry.RegisterPlugin(filepath.Base(path), path))
	}

	dsl, err := os.ReadFile(os.Args[2])
	must(err)
	var chain types.RuleChain
	must(json.Unmarshal(dsl, &chain))
	for _, node := range chain.Metadata.Nodes {
		if len(rulego.Registry.GetComponentForms()[node.Type].Fields) == 0 {
			log.Fatalf("%s has no form", node.Type)
		}
	}

	config := rulego.NewConfig(types.WithDefaultPool())
	config.OnEnd = printResults
	running, err := rulego.New(chain.RuleChain.ID, dsl, rulego.WithConfig(config))
	must(err)
	for rows := bufio.NewScanner(os.Stdin); rows.Scan(); {
		running.OnMsgAndWait(types.NewMsg(0, "row", types.JSON, types.NewMetadata(), rows.Text()))
		must(running.ReloadSelf(dsl))
	}
	rulego.Stop()
}

func printResults(_ types.RuleContext, msg types.RuleMsg, err error, relation string) {
	must(err)
	if relation == "stream_event" {
		var rows []json.RawMessage
		must(json.Unmarshal(msg.GetBytes(), &rows))
		for _, row := range rows {
			fmt.Println(string(row))
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
