package sparkplug

// definition is what a birth says of one metric.
type definition struct {
	// name is the whole path, for a member of a template.
	name     string
	alias    optional
	datatype datatype
}

// birth is what an edge node or a device has declared. It does not change once it is indexed. A nil birth declares nothing.
type birth struct {
	definitions []definition
	// bytes estimates the memory that it takes.
	bytes int64
	// These give places in definitions.
	byName  map[string]int32
	byAlias map[uint64]int32
}

const (
	definitionBytes = 112
	// ambiguous stands for the place of an alias that a birth gives to several metrics.
	ambiguous = -1
)

func (b *birth) add(d definition) {
	b.definitions = append(b.definitions, d)
	b.bytes += definitionBytes + int64(len(d.name))
}

// index makes the definitions ready to be looked up.
func (b *birth) index() {
	b.byName, b.byAlias = make(map[string]int32, len(b.definitions)), map[uint64]int32{}
	for i, d := range b.definitions {
		b.byName[d.name] = int32(i)
		if !d.alias.isSet {
			continue
		}
		earlier, isTaken := b.byAlias[d.alias.n]
		if isTaken && (earlier == ambiguous || b.definitions[earlier].name != d.name) {
			b.byAlias[d.alias.n] = ambiguous
		} else {
			b.byAlias[d.alias.n] = int32(i)
		}
	}
}

func (b *birth) size() int64 {
	if b == nil {
		return 0
	}
	return b.bytes
}

// typeOf returns typeUnknown for a metric that was not declared.
func (b *birth) typeOf(name []byte) datatype {
	if b == nil {
		return typeUnknown
	}
	at, isDeclared := b.byName[string(name)]
	if !isDeclared {
		return typeUnknown
	}
	return b.definitions[at].datatype
}

// aliased returns the zero definition unless exactly one metric has the alias.
func (b *birth) aliased(alias optional) definition {
	if b == nil || !alias.isSet {
		return definition{}
	}
	at, isDeclared := b.byAlias[alias.n]
	if !isDeclared || at == ambiguous {
		return definition{}
	}
	return b.definitions[at]
}
