package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cpuguy83/dockercfg"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
	"github.com/docker/docker/pkg/jsonmessage"
)

// stallTimeout is how long a pull may make no progress.
const stallTimeout = 2 * time.Minute

// pull waits at most timeout for the first answer of the registry.
func (s *scope) pull(ctx context.Context, ref string, timeout time.Duration) error {
	var options image.PullOptions
	if login, ok := credentials(ref); ok {
		options.RegistryAuth, _ = registry.EncodeAuthConfig(login)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(timeout, func() { cancel(errors.New("the registry does not answer")) })
	defer watchdog.Stop()
	slow := time.AfterFunc(time.Second, func() { s.notify("pulling %s", ref) })
	defer slow.Stop()

	progress, err := s.api.ImagePull(ctx, ref, options)
	if err == nil {
		err = readProgress(progress, writerFunc(func(p []byte) (int, error) {
			watchdog.Reset(stallTimeout)
			return len(p), nil
		}))
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%w; check the name, the network and `docker login`, or name a mirror in PERFRUN_IMAGE_MAP", err)
}

// credentials finds what `docker login` stored for an image's registry.
func credentials(ref string) (registry.AuthConfig, bool) {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return registry.AuthConfig{}, false
	}
	host := dockercfg.ResolveRegistryHost(reference.Domain(named))
	user, secret, err := dockercfg.GetRegistryCredentials(host)
	if user == "" {
		return registry.AuthConfig{ServerAddress: host, IdentityToken: secret}, err == nil && secret != ""
	}
	return registry.AuthConfig{ServerAddress: host, Username: user, Password: secret}, err == nil
}

// readProgress reads and closes the progress of a pull or import, whose failure comes in the stream. raw gets a copy.
func readProgress(progress io.ReadCloser, raw io.Writer) error {
	defer func() { _ = progress.Close() }()
	return jsonmessage.DisplayJSONMessagesStream(io.TeeReader(progress, raw), io.Discard, 0, false, nil)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
