package docker

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/client"
)

// address is where a daemon may answer.
type address struct {
	host   string
	source string // what named it; empty for a usual socket
	tlsDir string
}

// Configured names the setting that points at a daemon, if one does.
func Configured() string {
	for _, name := range []string{client.EnvOverrideHost, "DOCKER_CONTEXT"} {
		if os.Getenv(name) != "" {
			return name
		}
	}
	return ""
}

// addresses follows the docker command: DOCKER_HOST, else the current context.
// With neither, it lists those of the usual sockets that exist.
func addresses() ([]address, error) {
	if host := os.Getenv(client.EnvOverrideHost); host != "" {
		return []address{{host: host, source: client.EnvOverrideHost}}, nil
	}
	home, _ := os.UserHomeDir()
	config := cmp.Or(os.Getenv("DOCKER_CONFIG"), filepath.Join(home, ".docker"))
	settings := struct{ CurrentContext string }{os.Getenv("DOCKER_CONTEXT")}
	if settings.CurrentContext == "" {
		_ = readJSON(filepath.Join(config, "config.json"), &settings)
	}
	if name := settings.CurrentContext; name != "" && name != "default" {
		found, err := contextAddress(config, name)
		return []address{found}, err
	}

	sockets := []string{"/var/run/docker.sock", filepath.Join(home, ".docker/run/docker.sock")}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		sockets = append(sockets, filepath.Join(dir, "docker.sock"))
	}
	var found []address
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err == nil {
			found = append(found, address{host: "unix://" + socket})
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no Docker socket at %s; install and start Docker, or set DOCKER_HOST", strings.Join(sockets, " or "))
	}
	return found, nil
}

func contextAddress(config, name string) (address, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(config, "contexts", "meta", id, "meta.json"), &meta); err != nil {
		return address{}, fmt.Errorf("reading the Docker context %q: %w; see `docker context ls`", name, err)
	}
	found := address{host: meta.Endpoints.Docker.Host, source: "the Docker context " + name}
	tlsDir := filepath.Join(config, "contexts", "tls", id, "docker")
	if _, err := os.Stat(tlsDir); err == nil {
		found.tlsDir = tlsDir
	}
	return found, nil
}

func readJSON[T any](path string, into *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (a address) String() string {
	if a.source == "" {
		return a.host
	}
	return fmt.Sprintf("%s (from %s)", a.host, a.source)
}

func (a address) client() (*client.Client, error) {
	if strings.HasPrefix(a.host, "ssh://") {
		return nil, fmt.Errorf("cannot reach Docker at %s over ssh; forward its socket with `ssh -NL /tmp/docker.sock:/var/run/docker.sock HOST` and set DOCKER_HOST=unix:///tmp/docker.sock", a)
	}
	options := []client.Opt{client.WithTLSClientConfigFromEnv(), client.WithHost(a.host), client.WithVersionFromEnv(), client.WithAPIVersionNegotiation()}
	if a.tlsDir != "" {
		present := func(name string) string {
			if _, err := os.Stat(filepath.Join(a.tlsDir, name)); err != nil {
				return ""
			}
			return filepath.Join(a.tlsDir, name)
		}
		options = append(options, client.WithTLSClientConfig(present("ca.pem"), present("cert.pem"), present("key.pem")))
	}
	api, err := client.NewClientWithOpts(options...)
	if err != nil {
		return nil, fmt.Errorf("cannot use Docker at %s: %w", a, err)
	}
	return api, nil
}
