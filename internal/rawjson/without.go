package rawjson

// Without returns a copy of a valid object that has no member of this name.
func Without(object []byte, name string) []byte {
	kept := append(make([]byte, 0, len(object)), '{')
	for i := firstEntry(object, '{'); startsEntry(object, i); {
		nameEnd := SkipText(object, i)
		end, _ := Skip(object, SkipColon(object, nameEnd))
		if Unquote(object[i:nameEnd]) != name {
			if len(kept) > len("{") {
				kept = append(kept, ',')
			}
			kept = append(kept, object[i:end]...)
		}
		i = SkipComma(object, end)
	}
	return append(kept, '}')
}
