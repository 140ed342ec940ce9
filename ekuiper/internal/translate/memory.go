package translate

func memory(s *stream) reader {
	return reader{endpoint: "endpoint/streamMemory", paths: []string{s.topic()}, givesRows: true}
}
