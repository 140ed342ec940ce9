package streamsql

import (
	"context"
	"errors"
	"slices"
)

// resume goes on with the position's own columns while rows wait to be read again by those. See adoptScheme.
func (p *poller) resume(ctx context.Context) error {
	if err := p.inspect(ctx); err != nil {
		return err
	}
	if p.at == nil {
		return p.begin(ctx)
	}
	if p.at.Scheme == nil {
		return p.upgrade(ctx)
	}
	err := p.describeBy(ctx, *p.at.Scheme)
	if errors.As(err, new(*missingColumnError)) {
		return p.adoptScheme(ctx)
	}
	return err
}

// inspect checks the configuration against the table, and finds the columns that identify a row.
func (p *poller) inspect(ctx context.Context) error {
	p.configured = scheme{Cursor: p.Cursor, Identity: p.Cursor}
	if err := p.describeBy(ctx, p.configured); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	key := p.Key
	if len(key) == 0 && p.Table != "" {
		var err error
		p.primaryKey, err = p.client.PrimaryKey(ctx, p.db, p.Table)
		if err != nil {
			return err
		}
		key = p.primaryKey
	}
	for _, name := range key {
		if slices.Contains(p.layout.names, name) && !slices.Contains(p.configured.Identity, name) {
			p.configured.Identity = append(slices.Clip(p.configured.Identity), name)
		}
	}
	hasNull, err := p.layout.hasNullCursor(ctx, p.db)
	if hasNull {
		p.host.Warnf("some rows have NULL in the cursor, and are not read until they have a value")
	}
	return err
}

func (p *poller) describeBy(ctx context.Context, s scheme) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	described, err := p.describe(ctx, p.db, s)
	if err != nil {
		return err
	}
	p.layout = described
	p.isUnique = len(p.primaryKey) > 0 && !slices.ContainsFunc(p.primaryKey, func(name string) bool { return !slices.Contains(s.Cursor, name) })
	return nil
}

// adoptScheme starts a new window by the columns that are configured.
func (p *poller) adoptScheme(ctx context.Context) error {
	if err := p.describeBy(ctx, p.configured); err != nil {
		return err
	}
	from := p.at.mark
	from.fit(p.Cursor)
	return p.forget(from)
}

// forget starts a new window at a mark. No row of the old one can then be read again, so the nodes save their state first.
func (p *poller) forget(from mark) error {
	if err := p.position.Checkpoint(); err != nil {
		return err
	}
	p.at.mark, p.at.First, p.at.Shrank, p.upTo = from, nil, false, nil
	return p.startWindow(nil)
}

// upgrade gives a position of format 1 its window.
func (p *poller) upgrade(ctx context.Context) error {
	if err := p.describeBy(ctx, p.configured); err != nil {
		return err
	}
	p.at.fit(p.Cursor)
	taken, key := p.at.takenInFormat1(), p.layout.key
	if p.isUnique {
		key = slices.Sorted(slices.Values(p.layout.identity))
	}
	var known entries
	if len(taken) > 0 {
		err := p.scan(ctx, scan{span: span{From: p.at.Values, To: p.at.Values, Through: true}, places: p.layout.all}, func(from *scanned) bool {
			if taken.take(fingerprint(from.names, from.values, key)) {
				known = known.with(entry{prints: from.prints()})
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	p.at.Taken = nil
	return p.startWindow(known)
}

func (p *poller) startWindow(atMark entries) error {
	p.at.Scheme, p.at.Tie = &p.configured, atMark.len()
	p.window.restart(&p.at.mark)
	p.window.enter(p.window.open, atMark)
	return p.save()
}

func (p *poller) begin(ctx context.Context) (err error) {
	if err := p.describeBy(ctx, p.configured); err != nil {
		return err
	}
	p.at = new(position)
	var skipped entries
	switch p.Start {
	case earliest:
	case latest:
		skipped, err = p.skipToEnd(ctx)
	default:
		err = p.skipToStart(ctx)
	}
	if err != nil {
		return err
	}
	return p.startWindow(skipped)
}

func (p *poller) skipToStart(ctx context.Context) error {
	first, err := p.layout.cursor[0].parse(p.Start)
	if err != nil {
		return err
	}
	p.at.Columns, p.at.Values = p.Cursor[:1], []value{first}
	_, err = p.findEnd(ctx, greatest, p.at.Values) // a value that the database refuses must not be saved
	return err
}

// skipToEnd returns the last tie's rows, which count as read, so that one which joins it later is read.
func (p *poller) skipToEnd(ctx context.Context) (skipped entries, _ error) {
	last, err := p.findEnd(ctx, greatest, nil)
	if err != nil || last.cursor == nil {
		return nil, err
	}
	p.at.Columns, p.at.Values = p.Cursor, last.cursor
	err = p.scan(ctx, scan{span{From: last.cursor, To: last.cursor, Through: true}, p.layout.all, longestTie + 1}, func(from *scanned) bool {
		skipped = skipped.with(entry{prints: from.prints()})
		return true
	})
	if skipped.len() > longestTie {
		p.at.Past, skipped = true, nil
	}
	return skipped, err
}
