package action

import (
	"cmp"
	"path"
	"strings"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/props"
)

const (
	// untilFull is the linger of a batch that only its size ends. A stop still writes it.
	untilFull = 365 * 24 * time.Hour
	// lingerOnlySize is the size of a batch that only its interval ends.
	lingerOnlySize = 100_000
)

// withBodies finishes a sink that sends bytes: it adds the common properties, and those of the encoding.
func (a *action) withBodies(nodeType string, s settings) Node {
	a.shape(s)
	set(s, "gather", a.batch(s))
	a.encode(s)
	set(s, "compression", a.Choice("compression", "", "gzip", "zlib", "flate", "zstd"))
	a.Accept("compressionProps") // they tune the compressor, and any reader takes what ours gives
	return Node{nodeType, s}
}

// withRows finishes a sink that takes rows apart, and so has no encoding: it adds the common properties.
func (a *action) withRows(nodeType string, s settings) Node {
	a.shape(s)
	a.batch(s)
	if format := a.format(); format != "json" && a.String("dataTemplate", "") != "" {
		a.Failf("format", "is %s, but this sink reads what dataTemplate gives as JSON, so leave the format out", format)
	}
	for _, key := range []string{"schemaId", "delimiter", "compression", "encryption"} {
		if a.String(key, "") != "" {
			a.Notef(key, "has no effect on this sink, as in eKuiper")
		}
	}
	a.Accept("hasHeader", "compressionProps", "encProps")
	return Node{nodeType, s}
}

func (a *action) sendsSingle() bool { return a.Bool("sendSingle", false) }

// shape adds what becomes of a result before it is encoded. With it, the node's templated keys are Go templates.
func (a *action) shape(s settings) {
	s["templates"], s["sortKeys"], s["each"] = "go", true, "array"
	if a.sendsSingle() {
		s["each"] = "row"
	}
	set(s, "rowsApart", a.RowsApart && !a.sendsSingle())
	set(s, "passErrors", a.SendsErrors)
	set(s, "omitEmpty", a.Bool("omitIfEmpty", false) && a.sendsSingle())
	set(s, "dataTemplate", a.String("dataTemplate", ""))
	set(s, "dataField", cmp.Or(a.String("dataField", ""), a.String("tableDataField", "")))
	kept, dropped := a.Strings("fields"), a.Strings("excludeFields")
	switch {
	case len(kept) > 0 && len(dropped) > 0:
		a.Failf("fields", "and excludeFields cannot both be set")
	case len(kept) > 0:
		s["keepFields"] = kept
	case len(dropped) > 0:
		s["dropFields"] = dropped
	}
	a.addProps(s)
	a.acceptCache()
}

// addProps gives the templates what their function prop reads in eKuiper's environment. Only the names that they hold are copied.
func (a *action) addProps(s settings) {
	values := map[string]string{}
	for _, entry := range a.Environment {
		variable, value, _ := strings.Cut(entry, "=")
		name, isProp := strings.CutPrefix(variable, "KUIPER_PROPS_")
		if name := strings.ToLower(name); isProp && mentions(s, name) {
			values[name] = value
		}
	}
	if len(values) > 0 {
		s["templateProps"] = values
	}
}

func mentions(setting any, prop string) bool {
	switch setting := setting.(type) {
	case string:
		return strings.Contains(setting, "prop") && strings.Contains(setting, prop)
	case map[string]string:
		for _, member := range setting {
			if mentions(member, prop) {
				return true
			}
		}
	case settings:
		for _, member := range setting {
			if mentions(member, prop) {
				return true
			}
		}
	}
	return false
}

// acceptCache reads the options that the backlog makes needless.
func (a *action) acceptCache() {
	a.Accept("concurrency", "bufferLength", "memoryCacheThreshold", "maxDiskCache", "bufferPageSize", "resendInterval", "resendPriority", "cleanCacheAtStop")
	const inOrder = "Weir keeps what a sink could not take, and sends it in order, unchanged and to the same place"
	hasCache, hasOwnQueue := a.Bool("enableCache", false), a.Bool("resendAlterQueue", false)
	if hasCache && hasOwnQueue {
		a.Refuse("resendDestination", inOrder+", so leave it out")
	}
	if hasCache {
		a.Refuse("resendIndicatorField", inOrder+", so leave it out, and select the row's time to tell a late one")
	}
	a.Accept("resendDestination", "resendIndicatorField") // eKuiper resends nothing without a cache
}

// batch reports whether the action gathers results.
func (a *action) batch(s settings) bool {
	size, interval := a.Int("batchSize", 0), a.Duration("lingerInterval", 0)
	if size < 0 {
		a.Failf("batchSize", "cannot be negative")
	}
	if interval < 0 {
		a.Failf("lingerInterval", "cannot be negative")
	}
	if size == 0 && interval == 0 {
		return false
	}
	s["batchSize"] = cmp.Or(size, lingerOnlySize)
	if !a.RowsApart {
		s["batchBy"] = "messages"
	}
	s["linger"] = cmp.Or(interval, untilFull).String()
	return true
}

func (a *action) format() string { return strings.ToLower(cmp.Or(a.String("format", ""), "json")) }

// encode adds the format and its keys.
func (a *action) encode(s settings) {
	a.Refuse("encryption", "its key is in eKuiper's kuiper.yaml, and Weir encrypts no payload, so use TLS")
	a.Accept("encProps")
	format := a.format()
	delimiter, hasHeader, schema := a.String("delimiter", ""), a.Bool("hasHeader", false), a.String("schemaId", "")
	s["format"] = format
	switch format {
	case "json", "binary", "urlencoded":
	case "delimited":
		set(s, "delimiter", cmp.Or(map[string]string{"\t": "tab", " ": "space"}[delimiter], delimiter))
		// eKuiper gives a batch a header whatever hasHeader says, and a single row none.
		isBatch := s["gather"] == true
		set(s, "header", isBatch || hasHeader && !a.sendsSingle())
		if fields := a.Strings("fields"); len(fields) > 0 && a.sendsSingle() && !isBatch {
			s["columns"] = fields
		}
	case "protobuf":
		a.encodeProtobuf(s, schema)
	case "custom":
		a.Failf("format", "is custom, which needs one of eKuiper's plugins: use json, protobuf or a dataTemplate")
	default:
		a.Failf("format", "type %.40s not supported: it must be json, delimited, protobuf, binary or urlencoded", format)
	}
}

func (a *action) encodeProtobuf(s settings, schemaID string) {
	name, message, _ := strings.Cut(schemaID, ".")
	if _, exists := a.Catalog.Schemas[name]; !exists || message == "" {
		a.Failf("schemaId", "is %.80q, and must be a protobuf schema that exists and one of its messages, such as plant.Reading", schemaID)
		return
	}
	file, err := a.Data.Resolve(path.Join(props.Schemas, name+".proto"))
	if err != nil {
		a.Failf("schemaId", "%w", err)
	}
	s["protoFile"], s["schemaId"] = file, message
}

// tlsFor returns the TLS keys for an https URL. eKuiper passes over them for any other.
func (a *action) tlsFor(url string) settings {
	keys := a.TLS(a.Data)
	if strings.HasPrefix(strings.ToLower(url), "https://") {
		return keys
	}
	return nil
}

// literal returns the Go template that gives this text.
func literal(text string) string { return strings.ReplaceAll(text, "{{", `{{"{{"}}`) }
