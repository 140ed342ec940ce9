package translate

func kafka(s *stream) reader {
	r := reader{endpoint: "endpoint/streamKafka", paths: []string{s.topic()}, settings: s.props.Kafka(s.place.Data)}
	group := s.props.String("groupID", "")
	if group == "" || s.isTest {
		group, r.settings["start"] = "weir-"+s.clientName(), "latest"
		s.props.Notef("groupID", "is not set, so Weir keeps its place in the group %.100q, and reads every partition where eKuiper read the first", group)
	}
	r.settings["groupId"] = group
	s.props.Refuse("partition", "Weir reads every partition of a topic, so leave it out")
	s.props.Accept("maxAttempts", "maxBytes") // it never gives up, and sizes its own fetches

	return r
}
