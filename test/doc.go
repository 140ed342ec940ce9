// Package test holds the tests of whole chains: Weir's nodes in a stock RuleGo engine,
// through overload, outages, reloads and crashes.
package test
