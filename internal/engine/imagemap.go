package engine

import (
	"cmp"
	"os"
	"strings"
)

// ImageMapEnv names the variable that redirects images: "repo=other-ref,repo:tag=other-ref".
const ImageMapEnv = "PERFRUN_IMAGE_MAP"

// MapImage returns the reference that ImageMapEnv puts in place of ref, or ref.
// An entry with a tag wins over one for the whole repository.
func MapImage(ref string) string {
	if ref == "" {
		return ""
	}
	repository, tag := splitImage(ref)
	tag = cmp.Or(tag, "latest")
	mapped := ref
	for entry := range strings.SplitSeq(os.Getenv(ImageMapEnv), ",") {
		from, to, _ := strings.Cut(entry, "=")
		fromRepository, fromTag := splitImage(strings.TrimSpace(from))
		if to = strings.TrimSpace(to); to == "" || fromRepository != repository {
			continue
		}
		switch fromTag {
		case tag:
			return to
		case "":
			mapped = to
		}
	}
	return mapped
}

// splitImage drops a digest and Docker Hub's implied prefixes.
func splitImage(ref string) (repository, tag string) {
	repository, _, _ = strings.Cut(ref, "@")
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	return strings.TrimPrefix(strings.TrimPrefix(repository, "docker.io/"), "library/"), tag
}

// The variants of the base that built-in components run on.
const (
	VariantAlpine  = "alpine"
	VariantWolfi   = "wolfi"
	VariantScratch = "scratch"
	VariantHost    = "host"
)

// BaseImage is the mapped reference of a variant's base, Alpine's for the empty
// variant, and empty for a variant that has none.
func BaseImage(variant string) string {
	switch variant {
	case "", VariantAlpine:
		return MapImage("alpine:3.22")
	case VariantWolfi:
		return MapImage("cgr.dev/chainguard/wolfi-base:latest")
	}
	return ""
}
