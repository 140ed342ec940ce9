package main

import _ "github.com/weirsql/weir/components/streamdecode" // registers itself
