package translate

func memory(s *stream) reader {
	return reader{endpoint: memoryType, settings: settings{"markFloats": true}, paths: []string{s.topic()}, givesRows: true, marksFloats: true}
}
