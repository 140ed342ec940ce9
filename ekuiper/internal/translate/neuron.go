package translate

func neuron(s *stream) reader {
	s.props.Accept("protocol") // eKuiper always speaks pair
	return reader{endpoint: "endpoint/streamNeuron", settings: settings{"server": s.props.Required("url")}}
}
