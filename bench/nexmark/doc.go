// Package nexmark runs the Nexmark queries on generated auctions.
// docs/nexmark.md lists them, and gives the command.
package nexmark
