package action

func kafkaSink(a *action) Node {
	s := a.Kafka(a.Data)
	s["topic"], s["createTopics"] = a.Required("topic"), true
	set(s, "key", a.String("key", ""))
	if text, isText := a.Value("headers").(string); isText {
		set(s, "headersJson", text)
	} else if headers := a.StringMap("headers"); len(headers) > 0 {
		s["headers"] = headers
	}
	if size := a.Int("batchBytes", 0); size > 0 {
		s["maxMessageBytes"] = min(max(size, 1<<10), 16<<20)
	}
	// Our producer always waits for all replicas and never gives up. Consumers do not see how it compresses.
	a.Accept("requiredACKs", "maxAttempts", "compression", "compressionProps")
	// A batch is one of records here, so its bodies are not gathered.
	a.shape(s)
	a.encode(s)
	a.batch(s)
	return Node{"x/streamToKafka", s}
}
