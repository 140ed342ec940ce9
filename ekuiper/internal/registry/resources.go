package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/describe"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/files"
	"github.com/weirsql/weir/ekuiper/internal/store"
	"github.com/weirsql/weir/internal/javascript"
)

// PutKey sets a configuration key in a section of an export.
func (r *Registry) PutKey(section, connector, key string, properties catalog.Props) error {
	return r.change(func() error { return r.commit(item(section, connector+"/"+key, properties)) })
}

// DeleteKey removes one.
func (r *Registry) DeleteKey(section, connector, key string) error {
	return r.change(func() error {
		if _, exists := KeysOf(r.catalog, section)[connector][key]; !exists {
			return fmt.Errorf("%s.%s is not found", connector, key)
		}
		if section == export.ConnectionKeys {
			if err := r.checkUnused(key); err != nil {
				return err
			}
		}
		return r.commit(item(section, connector+"/"+key, nil))
	})
}

// UsersOf returns the ids of the running rules that name a connection.
func (r *Registry) UsersOf(connection string) (ids []string) {
	for _, rule := range r.sorted() {
		if rule.State == Running && slices.Contains(rule.connections, connection) {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

func (r *Registry) checkUnused(connection string) error {
	if users := r.UsersOf(connection); len(users) > 0 {
		return fmt.Errorf("connection %s can't be dropped due to rule references %v", connection, users)
	}
	return nil
}

// PutConnection adds a connection, or replaces one that no running rule names.
func (r *Registry) PutConnection(c catalog.Connection, replaces bool) error {
	return r.change(func() error {
		former, exists := r.catalog.Connections[c.ID]
		switch {
		case exists && !replaces:
			return fmt.Errorf("connection %s already been created", c.ID)
		case !exists && replaces:
			return fmt.Errorf("connection %s not existed", c.ID)
		}
		changes := store.Values{}
		if exists {
			if err := r.checkUnused(c.ID); err != nil {
				return err
			}
			changes = item(export.ConnectionKeys, former.Type+"/"+c.ID, nil)
		}
		maps.Copy(changes, item(export.ConnectionKeys, c.Type+"/"+c.ID, c.Props))
		return r.commit(changes)
	})
}

// DeleteConnection does nothing if there is no such connection.
func (r *Registry) DeleteConnection(id string) error {
	return r.change(func() error {
		former, exists := r.catalog.Connections[id]
		if !exists {
			return nil
		}
		if err := r.checkUnused(id); err != nil {
			return err
		}
		return r.commit(item(export.ConnectionKeys, former.Type+"/"+id, nil))
	})
}

// PutSchema adds a protobuf schema, or may replace one, and reports which.
func (r *Registry) PutSchema(name string, schema catalog.Schema, mayReplace bool) (isNew bool, err error) {
	err = r.change(func() error {
		_, exists := r.catalog.Schemas[name]
		if exists && !mayReplace {
			return fmt.Errorf("schema protobuf.%s already registered", name)
		}
		if err := checkSchema(r.catalog, name, schema); err != nil {
			return err
		}
		isNew = !exists
		draft := r.Files.Draft()
		err := draft.Write(files.Schema(name), schema.Content)
		if err == nil {
			err = r.commit(item(export.Schemas, name, schema))
		}
		if err == nil {
			draft.Keep()
		}
		return errors.Join(err, draft.Discard())
	})
	return isNew, err
}

func checkSchema(c *catalog.Catalog, name string, schema catalog.Schema) error {
	if former := c.Schemas[name].Version; former > schema.Version {
		return fmt.Errorf("schema protobuf.%s already registered with a newer version %s", name, former)
	}
	if err := answer.CheckID(name); err != nil {
		return err
	}
	return describe.CheckProto(name, schema.Content)
}

// DeleteSchema removes a protobuf schema, and its file.
func (r *Registry) DeleteSchema(name string) error {
	return r.change(func() error {
		if _, exists := r.catalog.Schemas[name]; !exists {
			return fmt.Errorf("schema protobuf.%s not found", name)
		}
		if err := r.removeSchemaFile(name); err != nil { // first, since a start writes it again if it is still stored
			return err
		}
		return r.commit(item(export.Schemas, name, nil))
	})
}

func (r *Registry) removeSchemaFile(name string) error {
	if err := r.Files.Remove(files.Schema(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// PutScript adds a function in JavaScript, or may replace one.
func (r *Registry) PutScript(script catalog.Script, mayReplace bool) error {
	if err := javascript.Check(script.ID, script.Script); err != nil {
		return err
	}
	return r.change(func() error {
		if _, exists := r.catalog.Scripts[script.ID]; exists && !mayReplace {
			return fmt.Errorf("Item %s already exists", script.ID)
		}
		return r.commit(item(export.Scripts, script.ID, script))
	})
}

// DeleteScript removes one. A rule that runs keeps its copy.
func (r *Registry) DeleteScript(id string) error {
	return r.change(func() error {
		if _, exists := r.catalog.Scripts[id]; !exists {
			return answer.Errorf(answer.NotFound, "%s is not found", id)
		}
		return r.commit(item(export.Scripts, id, nil))
	})
}

// SetTimeZone gives a zone to all rules, those that run included. The empty name is the machine's.
func (r *Registry) SetTimeZone(name string) error {
	if name == "Local" {
		name = ""
	}
	return r.change(func() error {
		if name == r.catalog.TimeZone {
			return nil
		}
		if err := r.commit(item(settingSection, timeZoneName, name)); err != nil {
			return err
		}
		var steps []step
		for _, rule := range r.sorted() {
			if s, err := r.plan(r.catalog, rule, rule.clone(), true); err == nil && rule.IsTriggered() { // any other goes on as it is
				steps = append(steps, s)
			}
		}
		return r.carryAll(nil, steps)
	})
}

func zoneOf(c *catalog.Catalog) *time.Location {
	if zone, err := time.LoadLocation(c.TimeZone); err == nil && c.TimeZone != "" {
		return zone
	}
	return time.Local
}
