package plan

import (
	"slices"

	"github.com/weirsql/weir/engine/internal/flow"
	"github.com/weirsql/weir/engine/internal/logical"
	"github.com/weirsql/weir/engine/internal/syntax"
)

// heedPerKey is called for a block whose window or pattern can give each key a watermark.
func (b *block) heedPerKey() {
	s := b.options[optionWatermark]
	if s == nil || !s.on {
		return
	}
	s.heeded = true
	b.perKey, b.keyTime = new(flow.PerKey), new(logical.KeyTime)
	if !b.grouped { // or the rows of each key come in order
		b.perKey.Disorder = b.options.heed(optionDisorder)
		b.perKey.ObeysClock = b.maxFuture() >= 0
	}
	b.perKey.Idle = b.options.heed(optionIdle)
	if b.perKey.Idle > 0 && b.keyed != nil {
		syntax.RefuseWithHint(b.options[optionIdle].Span, "set it in the subquery alone", "the pause between one key's results is no silence, so IDLETIMEOUT cannot apply to them")
	}
	b.spell("per key %d %d", b.perKey.Disorder, b.perKey.Idle)
}

// keysHaveOwnTime reports whether the block's rows go to, or come from, keys with watermarks of their own.
func (b *block) keysHaveOwnTime() bool {
	s := b.options[optionWatermark]
	return s != nil && s.on || b.keyed != nil
}

// followKeys is called for each window or pattern that waits for a watermark. The results of one with a watermark
// for each key are in order only within a key, so the next must keep those keys apart, and have a watermark for each too.
func (b *block) followKeys(keys []syntax.Expr, at syntax.Span) {
	if b.keyed != nil {
		var names []string
		for _, key := range keys {
			names = append(names, b.columnName(key, key.Pos()))
		}
		if b.perKey == nil || slices.ContainsFunc(b.keyed, func(name string) bool { return !slices.Contains(names, name) }) {
			syntax.RefuseWithHint(at, "select those keys, group by them again and set WATERMARK='per_key'; or use a second node, with its own MAXOUTOFORDERNESS",
				"these rows come from keys that each have their own time, and this would mix them")
		}
	}
	b.keyed = nil
	if b.perKey != nil {
		b.keyed = []string{}
		for _, key := range keys {
			b.keyed = append(b.keyed, b.resultName(key))
		}
	}
}

// resultName returns the name of the column that gives a key.
func (b *block) resultName(key syntax.Expr) string {
	if i := slices.IndexFunc(b.items, func(it item) bool { return it.text == syntax.Format(key) }); i >= 0 {
		return b.items[i].name
	}
	return b.columnName(key, key.Pos())
}

func (j *joining) refusePerKey(at syntax.Span) {
	if s := j.options[optionWatermark]; s != nil && s.on || j.joined.keyed != nil {
		syntax.RefuseWithHint(at, "join in one node, with enough MAXOUTOFORDERNESS, and use WATERMARK='per_key' in the next", "a join of streams has one watermark for each side, and none for each key")
	}
}
