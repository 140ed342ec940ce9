package translate

import (
	"time"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/engine/declaration"
)

// stream is what the translation of one type of source is given.
type stream struct {
	// name is the stream's or the table's, and rule the id of the rule that reads it, which is empty for a shared stream.
	name, rule string
	// dataSource and format are the options DATASOURCE and FORMAT, the latter in lower case and never empty.
	dataSource, format string
	// props has eKuiper's defaults, the environment, CONF_KEY, the connection and EXTRA, each over those before.
	// A translation reads all the keys of its type, and reports faults with props.Failf and props.Refuse.
	// The keys that all types have, such as decompression and payloadFormat, are read for it.
	props *props.Reader
	// interval is the key of that name, or 0.
	interval time.Duration
	catalog  *catalog.Catalog
	place    Place
	// statement is the one that created it.
	statement *declaration.Statement
	// isTest is set in a rule test, and wantsMetadata if the query may read more of it than the topic.
	isTest, wantsMetadata bool
}

// reader is the endpoint that reads a stream. Its texts are as they are meant, and are protected from expansion later.
type reader struct {
	// endpoint is its type, such as endpoint/streamMqtt.
	endpoint string
	settings map[string]any
	// paths has the from.path of each router. With none, there is one router with no path.
	paths []string
	// givesRows is set if the endpoint's messages are JSON rows, whatever FORMAT says.
	givesRows bool
	// paces is set if the endpoint keeps to the stream's interval itself. Otherwise a rate limit follows it.
	paces bool
	// marksFloats is set if its rows write a whole float as 21.0, so that their other whole numbers are integers.
	marksFloats bool
	// givesText is set if every value in its rows is text.
	givesText bool
	// keepsSession is set if the server is to keep messages for a rule that is stopped.
	keepsSession bool
	// decoding has settings of x/streamDecode that replace those for FORMAT.
	decoding map[string]any
}

// sourceTypes has the translation of each TYPE of a stream or a scan table.
var sourceTypes = map[string]func(*stream) reader{
	"edgex":     edgex,
	"file":      file,
	"httppull":  httpPull,
	"httppush":  httpPush,
	"kafka":     kafka,
	"memory":    memory,
	"mqtt":      mqtt,
	"neuron":    neuron,
	"redisSub":  redisSub,
	"simulator": simulator,
	"sql":       sqlSource,
	"video":     video,
	"websocket": webSocket,
	"zmq":       zmq,
}

// lookupTypes has the translation of each TYPE of a lookup table, which gives an entry of a SQL node's tables, less its name.
// The key lookup, which configures a cache, is read for it.
var lookupTypes = map[string]func(*stream) map[string]any{
	"httppull":  httpTable,
	"redis":     redisTable,
	"simulator": simulatorTable,
	"sql":       sqlTable,
}
