package rowfile

// remedy is what to do about a doubt: give a flag where the file's reader has
// one, and otherwise change the file.
type remedy struct{ byFlag, inFile string }

var (
	nameFormat   = remedy{"give --format json", "end the file's name in .json"}
	nameHeader   = remedy{"--header-line chooses another", "remove them if another line is the header"}
	addHeader    = remedy{"add a line of column names, or name the header's line with --header-line", "add a line of column names"}
	settleLayout = remedy{"give --header-line or --delimiter", "start the file with its header, and part the cells with commas"}
	settleMark   = remedy{"give --decimal comma or --decimal point", "write numbers as in 1234.5, and part the cells with commas"}
)

func (r remedy) text(hasFlags bool) string {
	if hasFlags {
		return r.byFlag
	}
	return r.inFile
}
