package loader

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/perfrun/perfrun/internal/scenario"
)

// The limits of the folders that a scenario copies.
const (
	maxFolderEntries = 2000 // files and folders, in all of them together
	maxFolderDepth   = 32
)

func (s source) isFolder() bool {
	info, err := os.Stat(s.path)
	return !s.shipped && err == nil && info.IsDir()
}

// expandFolders puts an entry for each of its files in the place of a folder's, so that all
// later steps see only files. A file that has an entry already keeps that one.
func (l *loader) expandFolders(s *scenario.Scenario) {
	for _, name := range slices.Sorted(maps.Keys(s.Components)) {
		c, files := s.Components[name], "components."+name+".files"
		if c == nil {
			continue
		}
		// Backward, so that a folder inside another comes first and wins.
		for _, target := range slices.Backward(slices.Sorted(maps.Keys(c.Files))) {
			at := childPath(files, target)
			src, isFolder := l.folders[at]
			if !isFolder {
				continue
			}
			folder := c.Files[target]
			delete(c.Files, target)
			l.checkPath(at, target)
			found, err := l.listFolder(src.path, "", 0)
			if err == nil && len(found) == 0 {
				err = fmt.Errorf("the folder %s holds no file; fill it, or use volumes for an empty folder", src.path)
			}
			for _, inside := range found {
				if _, given := c.Files[path.Join(target, inside)]; !given && err == nil {
					c.Files[path.Join(target, inside)], err = l.readFromFolder(folder, at, inside, childPath(files, path.Join(target, inside)))
				}
			}
			if err != nil {
				l.unreadable(l.origin(childPath(at, "from")), at, "%v", err)
			}
		}
	}
}

// listFolder gives the files below root/inside, by their paths from root.
func (l *loader) listFolder(root, inside string, depth int) (files []string, err error) {
	if depth > maxFolderDepth {
		return nil, fmt.Errorf("%s has more than %d levels of folders; put it in the image", root, maxFolderDepth)
	}
	entries, err := os.ReadDir(filepath.Join(root, inside))
	if err != nil {
		return nil, err
	}
	if l.folderEntries += len(entries); l.folderEntries > maxFolderEntries {
		return nil, fmt.Errorf("with %s, the scenario's folders hold more than %d files and folders; put large ones in the image", root, maxFolderEntries)
	}
	for _, entry := range entries {
		name := path.Join(inside, entry.Name())
		if full := filepath.Join(root, name); entry.IsDir() {
			below, err := l.listFolder(root, name, depth+1)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		} else if (source{path: full}).isFolder() {
			return nil, fmt.Errorf("%s is a link to a folder, which could form a loop; remove it, and give that folder an entry of its own", full)
		} else {
			files = append(files, name)
		}
	}
	return files, nil
}

// readFromFolder reads one file of the folder at folderAt, as if the scenario had named it at at.
func (l *loader) readFromFolder(folder scenario.File, folderAt, inside, at string) (scenario.File, error) {
	src := source{path: filepath.Join(l.folders[folderAt].path, inside)}
	data, err := l.readSideFile(src)
	file := scenario.File{From: path.Join(folder.From, inside), Content: string(data), Executable: folder.Executable}
	if info, err := os.Stat(src.path); err == nil && info.Mode()&0o111 != 0 {
		file.Executable = true
	}
	origin := l.origin(childPath(folderAt, "from"))
	l.origins[at], l.origins[childPath(at, "from")] = origin, origin
	l.written[childPath(at, "from")] = &written{value: template{{text: file.From}}, at: origin}
	l.noteFile(at, &file)
	return file, err
}
