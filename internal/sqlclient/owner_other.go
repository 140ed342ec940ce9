//go:build !unix && !no_sqlite

package sqlclient

import "os"

func actsAsOwnerOf(os.FileInfo) bool { return true }
