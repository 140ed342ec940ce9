package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/answer"
	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/export"
	"github.com/weirsql/weir/ekuiper/internal/files"
	"github.com/weirsql/weir/ekuiper/internal/store"
	"github.com/weirsql/weir/engine/declaration"
	"github.com/weirsql/weir/internal/javascript"
)

// Mode is how an import treats what is there, and an item that it cannot take.
type Mode int

const (
	// Replace erases all that the document lacks, and does nothing unless every item is sound.
	Replace Mode = iota
	// Overlay adds and replaces, whatever the versions, and does nothing unless every item is sound.
	Overlay
	// Merge adds and replaces each item that is sound and has a version that allows it.
	Merge
)

// importer gathers what an import comes to, before any of it is stored.
type importer struct {
	*Registry
	mode Mode
	// next is the catalog as it will be.
	next     *catalog.Catalog
	draft    *files.Draft
	steps    []step
	problems []export.Problem
}

// Import takes in a document, and returns the items that it could not take. A rule that stays as it was keeps running, with its state.
// It can be cancelled until it has been checked.
func (r *Registry) Import(ctx context.Context, d *export.Document, mode Mode) (problems []export.Problem, err error) {
	im := &importer{Registry: r, mode: mode, next: catalog.New(), draft: r.Files.Draft(), problems: slices.Clone(d.Problems)}
	err = r.change(func() error { return errors.Join(im.run(ctx, d.Catalog), im.draft.Discard()) })
	return im.problems, err
}

func (im *importer) run(ctx context.Context, given *catalog.Catalog) (err error) {
	present := flatten(im.catalog)
	if im.mode != Replace {
		im.next, err = build(present)
	}
	if err != nil {
		return err
	}
	im.next.TimeZone = im.catalog.TimeZone
	im.takeFiles(given)
	im.takeDefinitions(given)
	for _, id := range slices.Sorted(maps.Keys(given.Rules)) {
		if ctx.Err() == nil {
			im.note(export.Rules, id, im.takeRule(id, string(given.Rules[id])))
		}
	}
	if ctx.Err() != nil || len(im.problems) > 0 && im.mode != Merge {
		return ctx.Err()
	}
	return im.apply(present, given)
}

func (im *importer) note(section, name string, err error) (isSound bool) {
	if err != nil {
		im.problems = append(im.problems, export.Problem{Section: section, Name: name, Cause: err.Error()})
	}
	return err == nil
}

// takeFiles writes them at once, since the check of a rule reads them. The draft can take them back.
func (im *importer) takeFiles(given *catalog.Catalog) {
	for name, content := range given.Uploads {
		path, err := files.Upload(name)
		if err == nil {
			err = im.draft.Write(path, string(content))
		}
		im.note(export.Uploads, name, err)
	}
	for name, schema := range given.Schemas {
		err := checkSchema(im.rivals(), name, schema)
		if err == nil {
			err = im.draft.Write(files.Schema(name), schema.Content)
		}
		if im.note(export.Schemas, "protobuf_"+name, err) {
			im.next.Schemas[name] = schema
		}
	}
}

// rivals returns what an item's version must be above.
func (im *importer) rivals() *catalog.Catalog {
	if im.mode == Merge {
		return im.catalog
	}
	return new(catalog.Catalog)
}

func (im *importer) takeDefinitions(given *catalog.Catalog) {
	for key, value := range flatten(given) {
		if KeysOf(given, key.Section) != nil {
			connector, _, _ := strings.Cut(key.Name, "/")
			im.note(key.Section, connector, enter(im.next, key, value))
		}
	}
	for id, script := range given.Scripts {
		if im.note(export.Scripts, id, errors.Join(answer.CheckID(id), javascript.Check(id, script.Script))) {
			im.next.Scripts[id] = script
		}
	}
	for _, kind := range []declaration.Kind{declaration.Stream, declaration.Table} {
		for name, sql := range StatementsOf(given, kind) {
			s, err := parseCreate(kind, name, sql)
			if err == nil && im.mode == Merge && StatementsOf(im.catalog, kind)[name] != sql {
				err = checkReplacement(im.catalog, s)
			}
			if im.note(sectionOf(kind), name, err) {
				delete(im.next.Streams, name)
				delete(im.next.Tables, name)
				StatementsOf(im.next, kind)[name] = sql
			}
		}
	}
}

func (im *importer) takeRule(id, text string) error {
	rule, err := parse(id, text)
	if err != nil {
		return fmt.Errorf("Invalid rule json: %w", err)
	}
	former := im.rules[id]
	if former != nil && im.mode == Merge && former.Text != text {
		if err := checkVersion("rule", id, former.Version, rule.Version); err != nil {
			return err
		}
	}
	rule.succeed(former)
	s, err := im.plan(im.next, former, rule, false)
	if err == nil {
		err = im.check(s)
	}
	if err == nil {
		im.steps = append(im.steps, s)
	}
	return err
}

// apply stores the whole import in one write.
func (im *importer) apply(present store.Values, given *catalog.Catalog) error {
	changes := flatten(im.next)
	for key, value := range present {
		if next, stays := changes[key]; !stays {
			changes[key] = json.RawMessage(nil)
		} else if string(next) == string(value) {
			delete(changes, key)
		}
	}
	var steps []step
	for _, rule := range im.sorted() {
		if _, stays := given.Rules[rule.ID]; im.mode == Replace && !stays && !rule.isTest {
			steps = append(steps, step{former: rule})
		}
	}
	if err := im.carryAll(changes, append(steps, im.steps...)); err != nil {
		return err
	}
	im.draft.Keep()
	for _, s := range im.steps {
		im.observe(s.next)
		im.logNotes(s.next)
		if rule := im.rules[s.next.ID]; rule.State == Failed {
			im.note(export.Rules, rule.ID, fmt.Errorf("it is imported, and cannot start: %s", rule.Message))
		}
	}
	var err error
	for key, value := range changes {
		if key.Section == export.Schemas && value == nil {
			err = errors.Join(err, im.removeSchemaFile(key.Name))
		}
	}
	return err
}
