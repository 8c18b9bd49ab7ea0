package scrape

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/jvm"
	"github.com/perfrun/perfrun/internal/observe/maven"
)

// exporter is Prometheus's Java agent that serves MBeans.
var exporter = maven.Artifact{
	Group: "io.prometheus.jmx", Name: "jmx_prometheus_javaagent", Version: "1.0.1",
	SHA256: "7d61f737fd661610ccc14aea79764faa1ea94a340cbc8f0029b3d2edea3d80c1",
}

// Paths inside a component.
const (
	exporterPath = "/perfrun-jmx/exporter.jar"
	configPath   = "/perfrun-jmx/exporter.yaml"
)

// serveJMX gives the exporter to a component's replicas, if its metrics ask for that.
func serveJMX(ctx context.Context, run *observe.Context, replicas []*replica) error {
	first := replicas[0]
	patterns, at := first.Component.Metrics.JMX, "components."+first.Spec.Component+".metrics.jmx"
	if len(patterns) == 0 {
		return nil
	}
	program := &jvm.Program{}
	if !jvm.IsPerfrun(first.Target) {
		var err error
		if program, err = jvm.Inspect(ctx, run, first.Target); err != nil {
			return err
		}
	}
	if !program.JVM {
		return exit.Inputf("%s: %s is no JVM; remove jmx, or take the metrics config of this broker (see perfrun list)", at, first.Spec.Component)
	}
	for _, module := range []string{"java.instrument", "java.management", "jdk.httpserver"} {
		if !program.HasModule(module) {
			return exit.Inputf("%s: the JVM of %s lacks the module %s; use an image with a full runtime, or remove jmx", at, first.Spec.Component, module)
		}
	}
	jar, err := exporter.Get(ctx, run)
	if err != nil {
		return fmt.Errorf("%s: %w; install Maven, or put %s into the folder perfrun of your cache directory", at, err, exporter.File())
	}
	config, err := json.Marshal(map[string][]string{"includeObjectNames": patterns}) // JSON is YAML
	if err != nil {
		return err
	}
	for _, r := range replicas {
		address, err := url.Parse(r.request.URL)
		if err != nil {
			return exit.Inputf("%s: the url of %s cannot be parsed", at, r.Name)
		}
		root := run.Scope.Root(r.Name)
		option := fmt.Sprintf("-javaagent:%s=%s:%s", root+exporterPath, net.JoinHostPort(run.Scope.Bind(), address.Port()), root+configPath)
		if _, err := program.AddOptions(r.Target, option); err != nil {
			return err
		}
		r.Spec.Files = append(slices.Clip(r.Spec.Files), engine.File{Path: exporterPath, Content: jar}, engine.File{Path: configPath, Content: config})
	}
	return nil
}
