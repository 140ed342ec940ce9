package rulehost

import (
	"path/filepath"
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// warnOfStrandedResults reports the folders beside those of a chain's nodes in which results wait for a node that has been removed or renamed.
func warnOfStrandedResults(bindings []*Binding) {
	var folders, chainFolders []string
	for _, b := range bindings {
		if folder, _ := b.Folder(); folder != "" {
			folders = append(folders, folder)
		}
	}
	for _, b := range bindings {
		folder, _ := b.Folder()
		if folder == "" || slices.Contains(chainFolders, filepath.Dir(folder)) {
			continue
		}
		chainFolders = append(chainFolders, filepath.Dir(folder))
		for _, other := range stream.FoldersWithBacklogs(b.config.Storage.Disk, filepath.Dir(folder)) {
			if !slices.Contains(folders, other) {
				b.Warnf("%s holds results that were never delivered, and no node of the chain has that folder; give a SQL node the id %q to have them sent",
					other, filepath.Base(other))
			}
		}
	}
}
