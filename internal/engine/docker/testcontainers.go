package docker

import (
	"context"
	"io"
	"log"
	"maps"
	"reflect"
	"strings"

	"github.com/cenkalti/backoff/v4"
	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/client"
	dockerspec "github.com/moby/docker-image-spec/specs-go/v1"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/testcontainers/testcontainers-go"
)

// newProvider binds testcontainers to one daemon's client. The library's own constructor looks for
// a daemon once for the whole process, knows no Docker contexts, and panics if it finds none.
func newProvider(api client.APIClient, warn func(string)) *testcontainers.DockerProvider {
	options := &testcontainers.DockerProviderOptions{
		GenericProviderOptions: &testcontainers.GenericProviderOptions{Logger: log.New(io.Discard, "", 0)},
	}
	// Given one name for both, it neither makes a default network nor connects containers to one.
	testcontainers.WithDefaultBridgeNetwork(testcontainers.Bridge).ApplyDockerTo(options)
	testcontainers.DefaultNetwork(testcontainers.Bridge).ApplyDockerTo(options) //nolint:staticcheck // it has no replacement
	provider := &testcontainers.DockerProvider{DockerProviderOptions: options}
	provider.SetClient(providerClient{api, warn})

	// The reaper's only public switch is an environment variable that is read once for the whole
	// process. It would also turn off the reaper of a program that imports perfrun, or come too late.
	field := reflect.ValueOf(provider).Elem().FieldByName("config").FieldByName("RyukDisabled")
	reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem().SetBool(true)
	return provider
}

// providerClient is the Docker client as testcontainers gets it, corrected where the library has no option.
type providerClient struct {
	client.APIClient
	warn func(string)
}

// Close keeps the engine's connections, which testcontainers would close after every call.
func (providerClient) Close() error { return nil }

// ImageInspect says that the image is present and exposes no port. Otherwise testcontainers
// would pull a missing image whatever the pull policy, and publish every exposed port.
func (providerClient) ImageInspect(context.Context, string, ...client.ImageInspectOption) (image.InspectResponse, error) {
	return image.InspectResponse{Config: &dockerspec.DockerOCIImageConfig{}}, nil
}

// ImageBuild fails at once, where testcontainers would try again for a quarter of an hour.
func (c providerClient) ImageBuild(ctx context.Context, source io.Reader, options build.ImageBuildOptions) (build.ImageBuildResponse, error) {
	response, err := c.APIClient.ImageBuild(ctx, source, options)
	return response, backoff.Permanent(err)
}

// NetworkCreate drops the labels by which another program's reaper would remove the network.
func (c providerClient) NetworkCreate(ctx context.Context, name string, options network.CreateOptions) (network.CreateResponse, error) {
	maps.DeleteFunc(options.Labels, func(label, _ string) bool { return strings.HasPrefix(label, "org.testcontainers") })
	return c.APIClient.NetworkCreate(ctx, name, options)
}

// ContainerCreate passes on the daemon's warnings, such as that of a limit that it cannot enforce.
func (c providerClient) ContainerCreate(ctx context.Context, config *container.Config, host *container.HostConfig, networks *network.NetworkingConfig, platform *ocispec.Platform, name string) (container.CreateResponse, error) {
	created, err := c.APIClient.ContainerCreate(ctx, config, host, networks, platform, name)
	for _, warning := range created.Warnings {
		c.warn(warning)
	}
	return created, err
}
