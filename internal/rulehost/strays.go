package rulehost

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weirsql/weir/internal/stream"
)

// warnOfStrandedResults reports the folders beside those of a chain's nodes in which results wait for a node that has been removed, renamed or reset.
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
				b.Warnf("%s holds results that were never delivered, and no node of the chain has that folder; %s to have them sent",
					other, adviceToOpen(filepath.Base(other), bindings))
			}
		}
	}
}

// adviceToOpen says which edit of the chain gives a node the folder of a name.
func adviceToOpen(name string, bindings []*Binding) string {
	id, version := parseFolderName(name)
	advice := fmt.Sprintf("give a SQL node the id %q", id)
	usesVersions := slices.ContainsFunc(bindings, func(b *Binding) bool { return b.version != StateVersion{} })
	if usesVersions || version != (StateVersion{}) {
		advice += fmt.Sprintf(" and the stateVersion %d, and the chain the stateVersion %d,", version.Node, version.Chain)
	}
	return advice
}
