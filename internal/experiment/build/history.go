package build

import (
	"context"
	"strings"
)

// IsAncestor reports whether a commit is in the history of another, or is the same.
func (r Repository) IsAncestor(ctx context.Context, commit, of string) (bool, error) {
	beyond, err := r.ask(ctx, "rev-list", "--max-count=1", commit, "^"+of)
	return beyond == "", err
}

// MergeBase is the latest commit that the histories of both have. If they have none in common, it is the first.
func (r Repository) MergeBase(ctx context.Context, first, second string) (string, error) {
	// git merge-base would fail for unrelated histories.
	list, err := r.ask(ctx, "rev-parse", first+"..."+second)
	for line := range strings.Lines(list) {
		if base, ok := strings.CutPrefix(strings.TrimSpace(line), "^"); ok {
			return base, err
		}
	}
	return first, err
}

// Suspects lists the commits of bad's history that are in no good commit's, bad itself among them.
// Those that divide them most evenly come first.
func (r Repository) Suspects(ctx context.Context, bad string, good []string) (commits []string, err error) {
	list, err := r.ask(ctx, append([]string{"rev-list", "--bisect-all", bad, "--not"}, good...)...)
	for line := range strings.Lines(list) {
		commits = append(commits, strings.Fields(line)[0])
	}
	return commits, err
}

// Subject is the first line of a commit's message.
func (r Repository) Subject(ctx context.Context, commit string) (string, error) {
	return r.ask(ctx, "log", "--max-count=1", "--no-show-signature", "--format=%s", commit, "--")
}
