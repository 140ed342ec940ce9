//go:build !unix

package streamfile

import "os"

// idOf has only the name to go by here. A file that is renamed is found again as a copy is, by its content.
func idOf(info os.FileInfo) string { return info.Name() }

const onlyFolder = 0
