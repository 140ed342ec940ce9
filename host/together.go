package host

import "maps"

// Together calls change, which may save, change and delete chains. Those that are to start meanwhile only get their files,
// and then start at once, each after the chains that it sends or publishes to. One that cannot start has the cause in its [Entry].
//
// In place of the first Reload, it lets a caller put the files right before any chain runs.
func (f *Folder) Together(change func()) error {
	if err := f.deferStarts(); err != nil {
		return err
	}
	defer func() {
		f.changing.Lock()
		defer f.changing.Unlock()
		f.deferrals--
		if !f.isClosed && f.deferrals == 0 {
			f.match(maps.Clone(*f.files.Load()), f.isDown)
		}
	}()
	change()
	return nil
}

func (f *Folder) deferStarts() error {
	f.changing.Lock()
	defer f.changing.Unlock()
	if f.isClosed {
		return errClosed
	}
	if !f.isRead {
		files, err := f.readAll()
		if err != nil {
			return err
		}
		f.files.Store(&files)
	}
	f.deferrals++
	return nil
}

// isDown reports whether a file's chain is to run, and does not.
func (f *Folder) isDown(file *chainFile) bool {
	_, runs := f.host.loaded[file.ID]
	return file.runnable() != nil && !runs
}
