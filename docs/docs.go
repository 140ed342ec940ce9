// Package docs holds the pages of the manual that the program itself shows.
package docs

import _ "embed" // for the pages

// Cookbook is the text of cookbook.md, whose recipes the console offers.
//
//go:embed cookbook.md
var Cookbook string
