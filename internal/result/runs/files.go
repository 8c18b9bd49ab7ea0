package runs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The files above a run that its report goes by, or links to.
const (
	JUnitFile      = "junit.xml" // in the directory of a batch
	ComparisonPage = "comparison.html"
)

// FileIn gives the path of a file that a result names, if it is a plain file that lies inside the run directory, links followed.
func FileIn(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || !strings.HasPrefix(RealPath(path), RealPath(dir)+string(filepath.Separator)) {
		return "", fmt.Errorf("%s is not a file inside the run directory", name)
	}
	return path, nil
}
