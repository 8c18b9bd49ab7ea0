package build

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const gitTimeout = 30 * time.Minute

// Repository is a folder in the user's git repository, which is only ever read.
type Repository string

// git runs in dir whatever repository the environment names, as it does inside a hook.
func git(ctx context.Context, dir, input string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = dir, environWithoutGit(), strings.NewReader(input), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s", args[0], cmp.Or(strings.TrimSpace(stderr.String()), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

func environWithoutGit() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}, name)
	})
}

func (r Repository) ask(ctx context.Context, args ...string) (string, error) {
	return git(ctx, string(r), "", args...)
}

// Commit is the full name of a revision.
func (r Repository) Commit(ctx context.Context, revision string) (string, error) {
	if _, err := r.ask(ctx, "rev-parse", "--git-dir"); err != nil {
		return "", fmt.Errorf("%w; run perfrun in the repository, or name it with --repo", err)
	}
	// In two steps, since a revision such as :/text would take the suffix as part of its text.
	object, err := r.ask(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if err == nil {
		object, err = r.ask(ctx, "rev-parse", "--verify", "--quiet", object+"^{commit}")
	}
	if err != nil || strings.HasPrefix(object, "^") {
		return "", fmt.Errorf("the repository has no commit %s; check its name, or fetch it (a CI checkout may hold only the last commit)", revision)
	}
	return object, nil
}

// checkOut makes a worktree of a commit in dir, as a repository of its own that
// borrows r's objects. With git worktree, a process that is killed would leave
// an entry in r, and a build could move r's branches or stash.
func (r Repository) checkOut(ctx context.Context, commit, dir string) error {
	answer, err := r.ask(ctx, "rev-parse", "--show-object-format", "--git-common-dir")
	if err != nil {
		return err
	}
	format, common, _ := strings.Cut(answer, "\n")
	if !filepath.IsAbs(common) {
		if common, err = filepath.Abs(filepath.Join(string(r), common)); err != nil {
			return err
		}
	}
	if _, err := git(ctx, filepath.Dir(dir), "", "init", "--quiet", "--template=", "--object-format="+format, dir); err != nil {
		return err
	}
	own := filepath.Join(dir, ".git")
	if err := os.WriteFile(filepath.Join(own, "objects", "info", "alternates"), []byte(filepath.Join(common, "objects")+"\n"), 0o644); err != nil {
		return err
	}
	shallow, err := os.ReadFile(filepath.Join(common, "shallow"))
	if err == nil {
		err = os.WriteFile(filepath.Join(own, "shallow"), shallow, 0o644)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := r.shareTagsAndRemotes(ctx, dir); err != nil {
		return err
	}
	_, err = git(ctx, dir, "", "checkout", "--quiet", "--detach", commit)
	return err
}

// shareTagsAndRemotes serves builds that ask git describe or fetch submodules, and partial clones.
func (r Repository) shareTagsAndRemotes(ctx context.Context, dir string) error {
	remotes, _ := r.ask(ctx, "config", "--local", "--get-regexp", `^remote\..*\.(url|promisor|partialclonefilter)$`) // fails if there are none
	for line := range strings.Lines(remotes) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if _, err := git(ctx, dir, "", "config", "--add", key, value); err != nil {
			return err
		}
	}
	tags, err := r.ask(ctx, "for-each-ref", "--format=create %(refname) %(objectname)", "refs/tags")
	if err == nil && tags != "" {
		_, err = git(ctx, dir, tags+"\n", "update-ref", "--stdin")
	}
	return err
}
