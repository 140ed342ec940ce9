package translate

import (
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/engine/declaration"
)

// CheckStream returns what would keep any rule from reading a stream or a table.
func CheckStream(c *catalog.Catalog, statement *declaration.Statement, place Place) error {
	b := &builder{catalog: c, rule: catalog.Rule{ID: "check"}, place: place, chain: newDefinition("check", "")}
	return b.addDeclared(statement, false)
}
