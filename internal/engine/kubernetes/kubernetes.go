// Package kubernetes runs components as pods, with rights in one namespace only.
//
// A pod holds the component's own container beside a small keeper, which
// outlives it and so can signal it and copy its files after a crash. A Job
// with a deadline owns every pod of a run.
package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/exit"
)

// requestTimeout bounds every call that is not a stream.
const requestTimeout = 30 * time.Second

// Engine is a namespace of a cluster.
type Engine struct {
	config      *rest.Config
	core, batch *rest.RESTClient
	namespace   string
	version     string
	// lease is how long a run outlives its launcher's last sign of life.
	lease time.Duration
}

// client-go logs every broken stream to standard error, and perfrun reports those itself.
var silenceClient = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

// New connects as kubectl does, or with the service account of the pod it runs in.
// An empty context or namespace is the kubeconfig's current one.
func New(ctx context.Context, kubeContext, namespace string) (*Engine, error) {
	silenceClient()
	overrides := &clientcmd.ConfigOverrides{CurrentContext: kubeContext}
	overrides.Context.Namespace = namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	if raw, err := loader.RawConfig(); err == nil && kubeContext != "" && raw.Contexts[kubeContext] == nil {
		return nil, exit.Inputf("the kubeconfig has no context %q; kubectl config get-contexts lists them", kubeContext)
	}
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no Kubernetes cluster is configured; set KUBECONFIG, or choose one with --context")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS, config.Burst, config.UserAgent = 50, 100, "perfrun"
	config.WarningHandler = rest.NoWarnings{}

	e := &Engine{config: config, lease: 2 * time.Minute}
	if e.namespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if e.core, err = newClient(config, "/api", corev1.SchemeGroupVersion); err != nil {
		return nil, err
	}
	if e.batch, err = newClient(config, "/apis", batchv1.SchemeGroupVersion); err != nil {
		return nil, err
	}
	return e, e.readVersion(ctx)
}

// newClient stands in for the generated clients, which link every API group
// into a binary that is copied to each agent's pod.
func newClient(config *rest.Config, path string, group schema.GroupVersion) (*rest.RESTClient, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = path, &group
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return client, nil
}

func (e *Engine) readVersion(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	var server version.Info
	body, err := e.core.Get().AbsPath("/version").DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &server)
	}
	if err != nil {
		return fmt.Errorf("cannot use the Kubernetes cluster at %s; check it with kubectl version: %w", e.config.Host, err)
	}
	e.version = server.GitVersion
	return nil
}

// Info leaves out the machine, as reading nodes takes cluster-wide rights.
func (e *Engine) Info() engine.Info {
	cluster := "the cluster at " + e.core.Get().URL().Host
	return engine.Info{Name: "kubernetes", Version: e.version, OS: "linux", Cluster: cluster, Isolated: true, CanPause: true, CanImpair: true}
}

// Close has nothing to release.
func (e *Engine) Close() error { return nil }

func (e *Engine) pods(verb string) *rest.Request {
	return e.core.Verb(verb).Namespace(e.namespace).Resource("pods")
}

func (e *Engine) jobs(verb string) *rest.Request {
	return e.batch.Verb(verb).Namespace(e.namespace).Resource("jobs")
}

// call sends a request and decodes its answer, unless into is nil.
func call(ctx context.Context, request *rest.Request, into runtime.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := request.Do(ctx)
	if err := result.Error(); err != nil || into == nil {
		return withFix(err)
	}
	return result.Into(into)
}

// withFix tells a missing right from other refusals, such as a quota's.
func withFix(err error) error {
	if apierrors.IsForbidden(err) && missingRight.MatchString(err.Error()) {
		return fmt.Errorf("%w; apply deploy/kubernetes/role.yaml in that namespace, or choose another with --namespace", err)
	}
	return err
}

var missingRight = regexp.MustCompile(`cannot \w+ resource`)

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
