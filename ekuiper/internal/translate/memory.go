package translate

func memory(s *stream) reader {
	return reader{endpoint: memoryType, paths: []string{s.topic()}, givesRows: true}
}
