// Package release holds what builds Weir's archives, and the tests of the ways in which Weir is deployed.
package release
