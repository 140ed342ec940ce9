// Package all links the whole of Weir into a RuleGo host: every node, table
// source and endpoint, with the clients that they need.
//
//	import _ "github.com/weirsql/weir/all"
//
// For a smaller program, build with the tags no_kafka, no_protobuf, no_redis and no_sqlite,
// or import [github.com/weirsql/weir] and only those of this package's imports that its chains use.
package all

// Each of these registers itself.
import (
	_ "github.com/weirsql/weir"
	_ "github.com/weirsql/weir/components/streamdecode"
	_ "github.com/weirsql/weir/sinks/streamtofile"
	_ "github.com/weirsql/weir/sinks/streamtohttp"
	_ "github.com/weirsql/weir/sinks/streamtolog"
	_ "github.com/weirsql/weir/sinks/streamtomqtt"
	_ "github.com/weirsql/weir/sinks/streamtoneuron"
	_ "github.com/weirsql/weir/sinks/streamtosql"
	_ "github.com/weirsql/weir/sinks/streamtowebsocket"
	_ "github.com/weirsql/weir/sources/streamfile"
	_ "github.com/weirsql/weir/sources/streamhttppull"
	_ "github.com/weirsql/weir/sources/streamhttppush"
	_ "github.com/weirsql/weir/sources/streammemory"
	_ "github.com/weirsql/weir/sources/streammqtt"
	_ "github.com/weirsql/weir/sources/streamneuron"
	_ "github.com/weirsql/weir/sources/streamsimulator"
	_ "github.com/weirsql/weir/sources/streamspool"
	_ "github.com/weirsql/weir/sources/streamsql"
	_ "github.com/weirsql/weir/sources/streamvideo"
	_ "github.com/weirsql/weir/sources/streamwebsocket"
	_ "github.com/weirsql/weir/sources/streamzmq"
	_ "github.com/weirsql/weir/tables/rest"
	_ "github.com/weirsql/weir/tables/sql"
)
