package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/containerd/errdefs"

	"github.com/perfrun/perfrun/internal/engine"
)

// The default base is optional, so its pull has a short timeout, and is not
// tried again for a while after it has failed.
const (
	baseTimeout    = 4 * time.Second
	baseRetryDelay = 10 * time.Minute
)

func (s *scope) Image(ctx context.Context, ref string) (engine.Image, error) {
	return s.images.Get(ctx, ref, func() (engine.Image, error) {
		if ref != "" {
			return s.obtain(ctx, ref, func() error { return s.pull(ctx, ref, stallTimeout) })
		}
		base, err := s.obtainBase(ctx)
		if err == nil {
			s.base.Store(&base)
		}
		return base, err
	})
}

// obtain applies the pull policy.
func (s *scope) obtain(ctx context.Context, ref string, pull func() error) (engine.Image, error) {
	image, err := s.Describe(ctx, ref)
	switch {
	case err != nil && !errdefs.IsNotFound(err):
		return image, err
	case err != nil && s.spec.Pull == engine.PullNever:
		return image, fmt.Errorf("the image %s is not present and --pull is never; pull or build it first", ref)
	case err == nil && (s.spec.Pull != engine.PullAlways || s.wasBuilt(ref) || strings.HasPrefix(ref, "sha256:")):
		return image, nil
	}
	if err := pull(); err != nil {
		return image, fmt.Errorf("cannot pull %s: %w", ref, err)
	}
	return s.Describe(ctx, ref)
}

// Describe inspects an image that is present.
func (e *Engine) Describe(ctx context.Context, ref string) (engine.Image, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	details, err := e.api.ImageInspect(ctx, ref)
	if err != nil {
		return engine.Image{}, fmt.Errorf("inspecting the image %s: %w", ref, err)
	}
	image := engine.Image{Ref: ref, ID: details.ID, Arch: details.Architecture, Env: map[string]string{}}
	if config := details.Config; config != nil {
		image.User, image.Entrypoint, image.Cmd = config.User, config.Entrypoint, config.Cmd
		for _, variable := range config.Env {
			name, value, _ := strings.Cut(variable, "=")
			image.Env[name] = value
		}
	}
	return image, nil
}

func (s *scope) obtainBase(ctx context.Context) (engine.Image, error) {
	scratch := engine.Image{Ref: "scratch", Variant: engine.VariantScratch, Arch: s.info.Arch}
	ref := engine.BaseImage(s.spec.Variant)
	if ref == "" {
		return scratch, nil
	}
	if s.spec.Variant != "" {
		image, err := s.Image(ctx, ref)
		if err != nil {
			return image, fmt.Errorf("the %s variant was asked for: %w", s.spec.Variant, err)
		}
		image.Variant = s.spec.Variant
		return image, nil
	}

	image, err := s.obtain(ctx, ref, func() error { return s.pullBase(ctx, ref) })
	switch {
	case ctx.Err() != nil:
		return image, ctx.Err()
	case err != nil && image.ID == "":
		s.notify("built-in components run on an image of perfrun alone, not on Alpine: %v", err)
		return scratch, nil
	case err != nil:
		s.notify("built-in components run on the copy of their base that is present: %v", err)
	}
	image.Variant = engine.VariantAlpine
	return image, nil
}

func (s *scope) pullBase(ctx context.Context, ref string) error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return s.pull(ctx, ref, baseTimeout)
	}
	key := sha256.Sum256([]byte(s.daemonID + " " + ref))
	failure := filepath.Join(cache, "perfrun", fmt.Sprintf("unavailable-%x", key[:8]))
	if info, err := os.Stat(failure); err == nil && time.Since(info.ModTime()) < baseRetryDelay && s.spec.Pull != engine.PullAlways {
		return errors.New("it failed a few minutes ago; --pull always tries again")
	}
	if err := s.pull(ctx, ref, baseTimeout); err != nil {
		if ctx.Err() == nil && os.MkdirAll(filepath.Dir(failure), 0o755) == nil {
			_ = os.WriteFile(failure, []byte(ref+"\n"), 0o644)
		}
		return err
	}
	_ = os.Remove(failure)
	return nil
}
