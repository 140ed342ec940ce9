package stream

import (
	"io/fs"
	"os"
	"syscall"

	"github.com/spf13/afero"

	"github.com/weirsql/weir/internal/statedir"
)

// simDisk is one process's view of the simulation's disk. Each change is a step at which the process can die.
// What a dead process writes goes to its own copy.
type simDisk struct {
	statedir.Disk
	process *process
	// synced has the content that each file was last known to have on the medium.
	synced map[string][]byte
}

// change runs work as one step. needsRoom makes it fail while the disk is full.
func (d *simDisk) change(needsRoom bool, work func() error) error {
	w := d.process.world
	w.Lock()
	defer w.Unlock()
	if d.process.step(nil) && needsRoom && w.isFull() {
		return syscall.ENOSPC
	}
	return work()
}

func (d *simDisk) OpenFile(name string, flag int, perm os.FileMode) (file afero.File, err error) {
	open := func() error {
		file, err = d.Disk.OpenFile(name, flag, perm)
		return err
	}
	if flag&(os.O_CREATE|os.O_TRUNC) == 0 {
		err = open()
	} else {
		_, missing := d.Stat(name)
		err = d.change(missing != nil, func() error {
			if flag&os.O_TRUNC != 0 {
				delete(d.synced, name)
			}
			return open()
		})
	}
	if err != nil {
		return nil, err
	}
	return &simFile{File: file, disk: d}, nil
}

func (d *simDisk) Remove(name string) error {
	return d.change(false, func() error {
		delete(d.synced, name)
		return d.Disk.Remove(name)
	})
}

func (d *simDisk) Rename(from, to string) error {
	return d.change(false, func() error {
		d.synced[to] = d.synced[from]
		delete(d.synced, from)
		return d.Disk.Rename(from, to)
	})
}

// remains returns what the next process finds. A power cut takes some or all of what was not synced.
func (d *simDisk) remains(powerCut bool) *simDisk {
	left := &simDisk{Disk: statedir.Memory(), synced: map[string][]byte{}}
	must(afero.Walk(d.Disk, "/", func(path string, info fs.FileInfo, err error) error {
		must(err)
		if info.IsDir() {
			return left.MkdirAll(path, 0o700)
		}
		content, err := afero.ReadFile(d.Disk, path)
		must(err)
		left.synced[path] = d.synced[path]
		if powerCut {
			content = d.surviving(d.synced[path], content)
			left.synced[path] = content
		}
		return afero.WriteFile(left.Disk, path, content, 0o600)
	}))
	return left
}

func (d *simDisk) surviving(synced, written []byte) []byte {
	if len(written) <= len(synced) {
		return [][]byte{synced, written}[d.process.world.chance.IntN(2)]
	}
	return written[:len(synced)+d.process.world.chance.IntN(len(written)-len(synced)+1)]
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

type simFile struct {
	afero.File
	disk *simDisk
	end  int64
}

func (f *simFile) Write(b []byte) (int, error) {
	n, err := f.WriteAt(b, f.end)
	f.end += int64(n)
	return n, err
}

// WriteAt writes only a part if the process dies meanwhile, or the disk is full.
func (f *simFile) WriteAt(b []byte, at int64) (written int, err error) {
	p, w := f.disk.process, f.disk.process.world
	w.Lock()
	defer w.Unlock()
	tear := func() { written, _ = f.File.WriteAt(b[:w.chance.IntN(len(b)+1)], at) }
	info, _ := f.Stat()
	if p.step(tear) && w.isFull() && at+int64(len(b)) > info.Size() {
		tear()
		return written, syscall.ENOSPC
	}
	return f.File.WriteAt(b, at)
}

func (f *simFile) Truncate(size int64) error {
	return f.disk.change(false, func() error { return f.File.Truncate(size) })
}

func (f *simFile) Sync() error {
	return f.disk.change(false, func() error {
		if info, _ := f.Stat(); !info.IsDir() {
			f.disk.synced[f.Name()], _ = afero.ReadFile(f.disk.Disk, f.Name())
		}
		return nil
	})
}
