package action

func neuronSink(a *action) Node {
	s := settings{}
	set(s, "server", a.String("url", ""))
	a.Accept("protocol") // eKuiper overrides it
	if a.Bool("raw", false) {
		s["raw"] = true
		a.Accept("nodeName", "groupName", "tags") // each row names its own
	} else {
		s["nodeName"], s["groupName"] = a.Required("nodeName"), a.Required("groupName")
		if tags := a.Strings("tags"); len(tags) > 0 {
			s["tags"] = tags
		}
	}
	return a.withRows("x/streamToNeuron", s)
}
