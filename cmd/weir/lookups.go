package main

// Each registers itself.
import (
	_ "github.com/weirsql/weir/components/streaminto"
	_ "github.com/weirsql/weir/tables/redis"
	_ "github.com/weirsql/weir/tables/sql"
)
