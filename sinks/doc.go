// Package sinks holds the tests that all the sinks share. Each sink is a package of its own, below this one.
package sinks
