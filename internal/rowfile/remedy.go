package rowfile

import "strings"

// means is how a user can settle a doubt.
type means struct {
	way        uint8
	flagPrefix string
}

const (
	inFile = iota
	byFlag
	byKey
)

func (o Options) means() means {
	switch {
	case o.HasFlags:
		return means{byFlag, o.FlagPrefix}
	case o.HasKeys:
		return means{way: byKey}
	}
	return means{way: inFile}
}

// remedy is what to do about a doubt, by each means.
type remedy [3]string

var (
	nameFormat = remedy{
		inFile: "end the file's name in .json",
		byFlag: "give --format json",
		byKey:  "set format to json",
	}
	nameHeader = remedy{
		inFile: "remove them if another line is the header",
		byFlag: "--header-line chooses another",
		byKey:  "headerLine chooses another",
	}
	addHeader = remedy{
		inFile: "add a line of column names",
		byFlag: "add a line of column names, name the columns with --fields, or name the header's line with --header-line",
		byKey:  "add a line of column names, or set headerLine; x/streamDecode and endpoint/streamFile can also name the columns in fields",
	}
	settleLayout = remedy{
		inFile: "start the file with its header, and part the cells with commas",
		byFlag: "give --header-line or --delimiter",
		byKey:  "set headerLine or delimiter",
	}
	settleColumns = remedy{
		inFile: "part the cells with commas",
		byFlag: "check --delimiter and --fields",
		byKey:  "check delimiter and fields",
	}
	settleMark = remedy{
		inFile: "write numbers as in 1234.5, and part the cells with commas",
		byFlag: "give --decimal comma or --decimal point",
		byKey:  "set decimal to comma or point",
	}
)

func (r remedy) text(by means) string { return strings.ReplaceAll(r[by.way], "--", "--"+by.flagPrefix) }
