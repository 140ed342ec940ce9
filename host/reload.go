package host

import (
	"bytes"
	"fmt"
)

// Reloaded is what a reload made of one file.
type Reloaded struct {
	Path     string
	Changed  bool
	Warnings []Finding
	// Errors start with the path.
	Errors []error
}

// Reload reads the files again, and applies each change that is sound, to called chains first.
func (h *Host) Reload() []Reloaded {
	var changes []*change
	for _, running := range h.chains {
		c := &change{former: running, wanted: running}
		if next, err := running.reread(); err != nil {
			c.errors = []error{err}
		} else {
			c.wanted = next
		}
		changes = append(changes, c)
	}
	h.apply(changes)
	var reports []Reloaded
	for _, c := range changes {
		reports = append(reports, Reloaded{c.former.Path, c.isApplied, c.warnings, c.errors})
	}
	return reports
}

// reread returns c itself if the file holds the same chain.
func (c *Chain) reread() (*Chain, error) {
	if c.isPiped() {
		return c, nil // a pipe has nothing more to give
	}
	environment, err := c.environment.Reread()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	next, err := Load(c.Path)
	if err != nil {
		return nil, err
	}
	next.Fill(environment)
	if c.isolated {
		_, err = next.Isolate()
	}
	switch {
	case err != nil:
		return nil, err
	case next.isSameAs(c):
		return c, nil
	case next.id() != c.id():
		return nil, fmt.Errorf("%s: the chain's id has changed from %q to %q, which needs a restart", c.Path, c.id(), next.id())
	case next.sharesEndpoints() || c.sharesEndpoints():
		return nil, fmt.Errorf("%s: a chain with endpoints and a ref:// needs a restart", c.Path)
	}
	return next, nil
}

// isSameAs does not mind how the files are laid out.
func (c *Chain) isSameAs(other *Chain) bool {
	return bytes.Equal(encode(c.definition), encode(other.definition))
}
