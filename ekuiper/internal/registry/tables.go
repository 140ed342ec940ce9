package registry

import (
	"github.com/weirsql/weir/ekuiper/internal/logs"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/internal/bus"
	"github.com/weirsql/weir/internal/topic"
)

// keepTables gives each lookup table in memory among some statements a keeper, and ends those of any others.
func (r *Registry) keepTables(statements map[string]string) {
	wanted := map[translate.MemoryTable]*bus.Keeper{}
	for _, sql := range statements {
		table, isInMemory := translate.MemoryTableOf(sql)
		if !isInMemory {
			continue
		}
		wanted[table] = r.keepers[table]
		if wanted[table] == nil {
			wanted[table] = r.startKeeper(table)
		}
	}
	for table, keeper := range r.keepers {
		if wanted[table] == nil {
			keeper.Stop()
		}
	}
	r.keepers = wanted
}

func (r *Registry) startKeeper(table translate.MemoryTable) *bus.Keeper {
	keeper := &bus.Keeper{
		Pool: bus.Inner(r.Folder.Pool()), Filter: topic.Filter(table.Topic), Endpoint: translate.EndpointID(table.Name), Key: table.Key,
		OnFull: func() {
			r.Log.Printf(logs.Warn, "table %s has passed %d MiB, so a rule that starts from now on lacks its oldest rows", table.Name, bus.MaxBytes>>20)
		},
	}
	keeper.Start()
	return keeper
}
