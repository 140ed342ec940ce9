package scalar

// library lists the functions that run as StreamSQL implements them.
var library = map[string]struct {
	Doc
	usage usage
}{
	"sqrt":    {Doc: Doc{"x", "Square root"}},
	"exp":     {Doc: Doc{"x", "e to the power of x"}},
	"ln":      {Doc: Doc{"x", "Natural logarithm"}},
	"log10":   {Doc: Doc{"x", "Logarithm to base 10"}},
	"log2":    {Doc: Doc{"x", "Logarithm to base 2"}},
	"power":   {Doc: Doc{"x, y", "x to the power of y"}},
	"pow":     {Doc: Doc{"x, y", "x to the power of y"}},
	"sin":     {Doc: Doc{"x", "Sine of radians"}},
	"cos":     {Doc: Doc{"x", "Cosine of radians"}},
	"tan":     {Doc: Doc{"x", "Tangent of radians"}},
	"asin":    {Doc: Doc{"x", "Arcsine, in radians"}},
	"acos":    {Doc: Doc{"x", "Arccosine, in radians"}},
	"atan":    {Doc: Doc{"x", "Arctangent, in radians"}},
	"atan2":   {Doc: Doc{"y, x", "Angle of the point (x, y), in radians"}},
	"sinh":    {Doc: Doc{"x", "Hyperbolic sine"}},
	"cosh":    {Doc: Doc{"x", "Hyperbolic cosine"}},
	"tanh":    {Doc: Doc{"x", "Hyperbolic tangent"}},
	"bitand":  {Doc: Doc{"a, b", "Bitwise AND"}},
	"bitor":   {Doc: Doc{"a, b", "Bitwise OR"}},
	"bitxor":  {Doc: Doc{"a, b", "Bitwise exclusive OR"}},
	"bitnot":  {Doc: Doc{"a", "Bitwise NOT"}},
	"dec2hex": {Doc: Doc{"n", "An integer as hexadecimal text"}},

	"startswith": {Doc: Doc{"s, prefix", "Whether text starts with prefix"}},
	"endswith":   {Doc: Doc{"s, suffix", "Whether text ends with suffix"}},
	"format":     {Doc: Doc{"x [, pattern]", "A number as text, with as many decimals as a pattern such as '0.00'"}},
	"chr":        {Doc: Doc{"code", "The ASCII character with that code"}},
	"encode":     {Doc{"s, format", "Text encoded as 'base64', 'hex' or 'url'"}, namesFormat},
	"decode":     {Doc{"s, format", "Text decoded from 'base64', 'hex' or 'url'"}, namesFormat},
	"url_encode": {Doc: Doc{"s", "Text escaped for a URL's query"}},
	"url_decode": {Doc: Doc{"s", "Text unescaped from a URL's query"}},
	"md5":        {Doc: Doc{"s", "MD5 of text, in hexadecimal"}},
	"sha1":       {Doc: Doc{"s", "SHA-1 of text, in hexadecimal"}},
	"sha256":     {Doc: Doc{"s", "SHA-256 of text, in hexadecimal"}},
	"sha512":     {Doc: Doc{"s", "SHA-512 of text, in hexadecimal"}},

	"year":       {Doc{"t", "Year of a time"}, takesTime},
	"month":      {Doc{"t", "Month of a time, from 1"}, takesTime},
	"day":        {Doc{"t", "Day of the month"}, takesTime},
	"hour":       {Doc{"t", "Hour of a time"}, takesTime},
	"minute":     {Doc{"t", "Minute of a time"}, takesTime},
	"second":     {Doc{"t", "Second of a time"}, takesTime},
	"dayofweek":  {Doc{"t", "Day of the week, with Sunday as 0"}, takesTime},
	"dayofyear":  {Doc{"t", "Day of the year, from 1"}, takesTime},
	"weekofyear": {Doc{"t", "ISO week number"}, takesTime},

	"to_json":      {Doc: Doc{"x", "A value as JSON text"}},
	"json_extract": {Doc{"json, path", "The value at a path such as '$.a[0]'"}, takesJSON},
	"json_valid":   {Doc{"s", "Whether text is valid JSON"}, takesJSONText},
	"json_type":    {Doc{"json", "The name of a JSON value's type"}, takesJSONText},
	"json_length":  {Doc{"json", "Number of entries in a JSON array or object"}, takesJSONText},

	"case_when":  {Doc{"condition, x, … [, else]", "The value after the first true condition"}, takesNull},
	"expression": {Doc{"x, …", "The last argument"}, takesNull},
	"expr":       {Doc{"s", "Constant text, evaluated over the row by StreamSQL's expression language"}, readsRow},
}
