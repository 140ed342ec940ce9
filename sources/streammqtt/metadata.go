package streammqtt

import (
	"maps"
	"strconv"
)

const (
	// userPrefix goes before the name of each user property. So a device cannot set a key that means something
	// to Weir or to another node, such as resultId or responseTopic, nor hide a variable of RuleGo's templates.
	userPrefix  = "user_"
	keyRetained = "retained"

	// The cache of metadata starts afresh past mostCachedMetadataBytes, by an estimate of so much for a map and for each key.
	mostCachedMetadataBytes = 4 << 20
	bytesForMap             = 400
	bytesForKey             = 64
)

var retainedMetadata = map[string]string{keyRetained: "true"}

// metadataCache gives publishes that have the same user properties the same map, so that they allocate nothing.
type metadataCache struct {
	// byPairs has the maps by their encoded user properties, after a byte for the retain flag.
	byPairs map[string]map[string]string
	bytes   int
	// key is the last one that was looked for.
	key []byte
}

// find returns the metadata of a publish, which must not be changed. If the properties cannot be read, it has none of them.
func (c *metadataCache) find(properties []byte, retained bool) (metadata map[string]string, err error) {
	if retained {
		metadata = retainedMetadata
	}
	if len(properties) == 0 {
		return metadata, nil
	}
	c.key, err = appendUserProperties(append(c.key[:0], flagIf(retained, flagRetained)), properties)
	pairs := c.key[1:]
	if err != nil || len(pairs) == 0 {
		return metadata, err
	}
	if cached := c.byPairs[string(c.key)]; cached != nil {
		return cached, nil
	}
	metadata = userMetadata(pairs)
	if retained {
		metadata[keyRetained] = "true"
	}
	c.keep(metadata)
	return metadata, nil
}

func (c *metadataCache) keep(metadata map[string]string) {
	if c.byPairs == nil || c.bytes > mostCachedMetadataBytes {
		c.byPairs = map[string]map[string]string{}
		c.bytes = 0
	}
	c.byPairs[string(c.key)] = metadata
	c.bytes += bytesForMap + bytesForKey*len(metadata) + 2*len(c.key)
}

// userMetadata joins the values of a name that is repeated with commas, in their order.
func userMetadata(pairs []byte) map[string]string {
	metadata := map[string]string{}
	// These grow in place, since to join strings again and again would take quadratic time.
	repeated := map[string][]byte{}
	for len(pairs) > 0 {
		var name, value []byte
		name, pairs = cutText(pairs)
		value, pairs = cutText(pairs)
		key := userPrefix + string(name)
		first, isRepeated := metadata[key]
		if !isRepeated {
			metadata[key] = string(value)
			continue
		}
		joined := repeated[key]
		if joined == nil {
			joined = []byte(first)
		}
		repeated[key] = append(append(joined, ','), value...)
	}
	for key, joined := range repeated {
		metadata[key] = string(joined)
	}
	return metadata
}

// withDelivery returns a copy of the metadata that also says how the broker sent the publish.
func withDelivery(metadata map[string]string, qos int, packetID uint16) map[string]string {
	full := map[string]string{"qos": strconv.Itoa(qos), "messageId": strconv.Itoa(int(packetID))}
	maps.Copy(full, metadata)
	return full
}
