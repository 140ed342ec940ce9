// Command weirplugin is the whole of Weir as a Go plugin for RuleGo-Server:
//
//	go build -buildmode=plugin -o weir.so github.com/weirsql/weir/cmd/weirplugin
//
// Build it in the server's module, since both must agree on the version of every package that they share.
package main

import (
	"log"

	"github.com/rulego/rulego/api/types"

	_ "github.com/weirsql/weir/all" // registers itself as the plugin is opened
)

// Plugins is the symbol that RuleGo looks up.
var Plugins registry

// registry lists no components. RuleGo refuses a plugin that lists a type which
// is taken, and the server loads each plugin again for every user.
type registry struct{}

var _ types.PluginRegistry = &Plugins

func (registry) Init() error              { return nil }
func (registry) Components() []types.Node { return nil }

// A plugin's main is never called.
func main() { log.Fatal("this is a plugin for RuleGo-Server: build it with -buildmode=plugin") }
