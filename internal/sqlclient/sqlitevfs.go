//go:build !no_sqlite

package sqlclient

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Even a connection that only reads makes a database's -wal and -shm files if they are missing. They then
// belong to the reader, and the database's owner can no longer write. No option of SQLite's prevents that, and to
// look for them first leaves a moment in which the owner can remove them. So this file system, which is the
// default one but for opening, refuses in SQLite's stead. It is asked while SQLite holds the lock that keeps them in place.

const guestVFS = "weir-guest"

// openFunc is the xOpen of a sqlite3_vfs, as the driver's translation of C calls it.
type openFunc = func(tls *libc.TLS, vfs, name, file uintptr, flags int32, flagsOut uintptr) int32

// defaultVFS is the address of SQLite's own, and defaultOpen its xOpen.
var (
	defaultVFS  uintptr
	defaultOpen openFunc
)

var registerGuestVFS = sync.OnceValue(func() error {
	tls := libc.NewTLS()
	defer tls.Close()
	// SQLite keeps both for as long as the process lasts.
	name, err := libc.CString(guestVFS)
	address := libc.Xmalloc(tls, libc.Tsize_t(unsafe.Sizeof(sqlite3.Tsqlite3_vfs{})))
	defaultVFS = sqlite3.Xsqlite3_vfs_find(tls, 0)
	if err != nil || address == 0 || defaultVFS == 0 {
		return errors.New("SQLite cannot be started")
	}
	vfs, open := vfsAt(address), openAsGuest
	*vfs = *vfsAt(defaultVFS)
	defaultOpen = *(*openFunc)(unsafe.Pointer(&vfs.FxOpen))
	vfs.FzName, vfs.FxOpen = name, *(*uintptr)(unsafe.Pointer(&open))
	if code := sqlite3.Xsqlite3_vfs_register(tls, address, 0); code != sqlite3.SQLITE_OK {
		return fmt.Errorf("SQLite cannot be started: error %d", code)
	}
	return nil
})

// vfsAt takes an address outside Go's heap.
func vfsAt(address uintptr) *sqlite3.Tsqlite3_vfs {
	return *(**sqlite3.Tsqlite3_vfs)(unsafe.Pointer(&address))
}

func openAsGuest(tls *libc.TLS, _, name, file uintptr, flags int32, flagsOut uintptr) int32 {
	if flags&sqlite3.SQLITE_OPEN_WAL != 0 && !mayOpenLog(libc.GoString(name)) {
		return sqlite3.SQLITE_CANTOPEN
	}
	return defaultOpen(tls, defaultVFS, name, file, flags, flagsOut)
}

// mayOpenLog reports whether reading a -wal file leaves nothing that its owner cannot write.
func mayOpenLog(path string) bool {
	log, err := os.Stat(path)
	if err != nil {
		return false
	}
	_, err = os.Stat(strings.TrimSuffix(path, logSuffix) + indexSuffix)
	return err == nil || log.Size() > 0 && actsAsOwnerOf(log)
}
