package migrate

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirsql/weir/ekuiper/internal/catalog"
	"github.com/weirsql/weir/ekuiper/internal/translate"
	"github.com/weirsql/weir/engine/declaration"
)

// longestID leaves room, in the name of a file, for what is added to a chain's id.
const longestID = 200

func (p *planner) addRule(id string) {
	owner := fmt.Sprintf("rule %.100s", id)
	rule, err := catalog.ParseRule(id, p.catalog.Rules[id])
	names, _ := declaration.Sources(rule.SQL) // the translation reports a query that cannot be read
	for _, name := range names {
		p.read[name] = true
	}
	var translation *translate.Translation
	if err == nil {
		translation, err = translate.Rule(p.catalog, rule, p.place)
	}
	if err == nil && slices.ContainsFunc(p.Files, func(f File) bool { return f.ChainID == translation.Chain.ID }) {
		err = fmt.Errorf("another rule's chain has the id %.100s, so rename one of them", translation.Chain.ID)
	}
	var warnings, missing []string
	if err == nil {
		warnings, missing, err = p.check(translation)
	}
	if err != nil {
		p.losef("%s: %v", owner, err)
		return
	}
	p.Rules++
	p.addChain(translation.Chain)
	for _, name := range names {
		p.carried[name] = true
	}
	for _, chain := range translation.Shared {
		if p.shared[chain.ID] == nil {
			p.shared[chain.ID] = &sharedChain{Chain: chain}
		}
		p.shared[chain.ID].isNeeded = p.shared[chain.ID].isNeeded || !translation.IsDisabled
	}
	for _, path := range slices.Concat(missing, p.stage.absent(translation.Paths)) {
		p.losef("%s: its chain is written, and needs a file that the export lacks: %s", owner, path)
	}
	switch {
	case translation.HasSchedule:
		p.losef("%s: its schedule (cron, duration, cronDatetimeRange), so its chain is disabled; weir serve --ekuiper runs schedules", owner)
	case translation.IsDisabled:
		p.notef("%s: it was stopped, so its chain is disabled", owner)
	}
	if len(rule.Tags) > 0 || rule.Version != "" {
		p.notef("%s: a chain has no tags and no version", owner)
	}
	for _, note := range slices.Concat(translation.Notes, warnings) {
		p.notef("%s: %s", owner, note)
	}
}

func (p *planner) addChain(chain translate.Chain) {
	p.Files = append(p.Files, File{Path: filepath.Join(p.folder, chain.ID+".json"), Content: chain.JSON, ChainID: chain.ID})
}

// addShared disables a shared stream's chain if all its rules are, since it would read for nobody.
func (p *planner) addShared() (err error) {
	for _, id := range slices.Sorted(maps.Keys(p.shared)) {
		chain := p.shared[id].Chain
		if !p.shared[id].isNeeded {
			p.notef("%s: every rule that reads it is disabled, so its chain is too; enable it after them", "stream "+strings.TrimPrefix(id, translate.SharedPrefix))
			chain, err = chain.Disabled()
			if err != nil {
				return err
			}
		}
		p.addChain(chain)
	}
	return nil
}

// addTables adds a chain for each lookup table in memory that a rule joins, which fills it while that rule is stopped too.
func (p *planner) addTables() error {
	for _, name := range slices.Sorted(maps.Keys(p.carried)) {
		table, isInMemory := translate.MemoryTableOf(p.catalog.Tables[name])
		if !isInMemory {
			continue
		}
		chain, err := table.Chain()
		if err != nil {
			return err
		}
		p.addChain(chain)
	}
	return nil
}

// awaitReaders is for a host that loads chains in an order of its own, as RuleGo-Server does.
func (p *planner) awaitReaders() error {
	var files []*File
	var chains []translate.Chain
	for i, file := range p.Files {
		if file.ChainID != "" {
			files, chains = append(files, &p.Files[i]), append(chains, translate.Chain{ID: file.ChainID, JSON: file.Content})
		}
	}
	chains, err := translate.AwaitReaders(chains)
	for i, chain := range chains {
		files[i].Content = chain.JSON
	}
	return err
}

func (p *planner) noteUnread() {
	for _, section := range []struct {
		noun       string
		statements map[string]string
	}{{"stream", p.catalog.Streams}, {"table", p.catalog.Tables}} {
		for _, name := range slices.Sorted(maps.Keys(section.statements)) {
			if !p.read[name] {
				p.notef("%s %.100s: no rule reads it, so no chain has it", section.noun, name)
			}
		}
	}
}
