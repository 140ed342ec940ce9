// Package nexmark runs the Nexmark queries that Weir's SQL can express, on generated auctions.
// docs/nexmark.md lists them, and gives the command.
package nexmark
