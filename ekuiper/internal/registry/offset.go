package registry

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/props"
	"github.com/weirsql/weir/ekuiper/internal/translate"
)

// MoveOffset makes a running rule read a stream from another place: the values of a SQL source's index, or the states of httppull.
func (r *Registry) MoveOffset(id, stream string, input catalog.Props) error {
	if r.Peek(id) == nil {
		return fmt.Errorf("Rule %s is not found in registry", id)
	}
	return r.changeRule(id, func(former, next *Rule) error {
		if former.State != Running {
			return fmt.Errorf("rule %s should be running when modify state", id)
		}
		i := slices.IndexFunc(former.Plan.Sources, func(s translate.Source) bool { return s.Name == stream })
		if i < 0 {
			return fmt.Errorf("stream %.100s not found in topo", stream)
		}
		source := former.Plan.Sources[i]
		if source.Reader != former.ChainID() || source.Endpoint == "" {
			return fmt.Errorf("%s is shared or looked up, so the rule has no offset of its own in it", stream)
		}
		offsets, values := map[string]catalog.Props{}, catalog.Props{}
		maps.Copy(offsets, former.record.Offsets)
		maps.Copy(values, offsets[stream])
		maps.Copy(values, input)
		offsets[stream], next.record.Offsets = values, offsets
		s, err := r.plan(r.catalog, former, next, false)
		if err != nil {
			return err
		}
		s.whileStopped = func() error { return os.RemoveAll(r.Folder.SourceFolder(former.ChainID(), source.Endpoint)) }
		return r.carry(s)
	})
}

// withOffsets returns a catalog in which the configuration keys of some streams have other values to start from.
func withOffsets(c *catalog.Catalog, offsets map[string]catalog.Props) (*catalog.Catalog, error) {
	if len(offsets) == 0 {
		return c, nil
	}
	moved, err := build(flatten(c))
	if err != nil {
		return nil, err
	}
	for stream, values := range offsets {
		declared, err := c.Declaration(stream)
		if err != nil {
			return nil, err
		}
		sourceType := catalog.SourceType(declared)
		key := moved.SourceKeys[sourceType][cmp.Or(declared.Options["CONF_KEY"], "default")]
		if err := setOffset(sourceType, key, values); err != nil {
			return nil, answer.Prefix("stream "+stream, err)
		}
	}
	return moved, nil
}

func setOffset(sourceType string, key, values catalog.Props) error {
	p, isSet := props.New(key), false
	switch sourceType {
	case "httppull":
		if states := p.Map("states"); states != nil {
			maps.Copy(states, values)
			isSet = true
		}
	case "sql":
		for _, query := range []catalog.Props{p.Map("internalSqlQueryCfg"), p.Map("templateSqlQueryCfg")} {
			for _, entry := range append(props.New(query).List("indexFields"), query) {
				index, _ := entry.(catalog.Props)
				if value, isGiven := values[props.New(index).String("indexField", "")]; isGiven && index != nil {
					index["indexValue"], isSet = value, true
				}
			}
		}
	default:
		return errors.New("only the sources sql and httppull have an offset that can be moved")
	}
	if !isSet {
		return errors.New("its configuration key has no states, and no indexField that input names")
	}
	return nil
}
