//go:build !unix

package sqlclient

import "os"

func actsAsOwnerOf(os.FileInfo) bool { return true }
