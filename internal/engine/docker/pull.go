package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/cpuguy83/dockercfg"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"
)

// pullSilence is how long a pull may make no progress.
const pullSilence = 2 * time.Minute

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
		err = follow(progress, func(string) { watchdog.Reset(pullSilence) })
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

// follow reads and closes the progress of a pull, import or build, whose failure comes in the stream.
func follow(progress io.ReadCloser, output func(text string)) error {
	defer func() { _ = progress.Close() }()
	for messages := json.NewDecoder(progress); ; {
		var message struct {
			Stream, Error string
			ErrorDetail   struct{ Message string }
		}
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.ErrorDetail.Message != "":
			return errors.New(message.ErrorDetail.Message)
		case message.Error != "":
			return errors.New(message.Error)
		}
		output(message.Stream)
	}
}
