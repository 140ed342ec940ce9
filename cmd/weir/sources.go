package main

import _ "github.com/weirsql/weir/sources/streamsimulator" // registers itself
