package loader

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/scenario"
)

func keyPair(t *testing.T) (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certDER, err := x509.CreateCertificate(nil, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

const secretScenario = `extends: external
workload:
  url: nats://me:SHH-url@one:4222,nats://me:${P}@two:4222
  auth: {user: me, password: SHH-literal}
  tls: {ca: cert.pem, cert: cert.pem, key: key.pem}
  topics: ${TOPICS}
pyroscope:
  url: ${SERVER}
  password: ${UNSET:-SHH-default}
components:
  side:
    image: x
    command: run --password SHH-flag --token=${API_TOKEN} --level 3
    env:
      DB_PASSWORD: SHH-env
      COPY: again SHH-literal for $${HOME}
      OPTS: -Dssl.keyStorePassword=SHH-option -Xmx1g
      ALLOW_EMPTY_PASSWORD: yes
      TOKEN_FILE: /run/token
    files:
      /a.conf: {from: a.conf}
      /b.conf: {from: b.conf}
`

func TestALoginInACommandIsASecret(t *testing.T) {
	for _, command := range []string{"curl -u me:SHH-login x", `[curl, --user, "me:SHH-login", x]`, `[sh, -c, "curl -u me:SHH-login x"]`} {
		writeFiles(t, "s.yaml", "extends: nats\ncomponents:\n  side:\n    image: x\n    command: "+command+"\n")
		loaded := mustLoad(t, "s.yaml", Options{})
		if text := string(loaded.ResolvedYAML()) + loaded.Mask("it said SHH-login"); strings.Contains(text, "SHH") {
			t.Errorf("%s shows in:\n%s", command, text)
		}
	}
}

func TestSecretsAreWrittenNowhereAndComeBack(t *testing.T) {
	cert, key := keyPair(t)
	writeFiles(t, "s.yaml", secretScenario, "cert.pem", cert, "key.pem", key, "a.conf", "password: SHH-file\n", "b.conf", "port: 1\n")
	home, _ := os.Getwd()
	environ := []string{"P=SHH-short-name", "SERVER=http://u:SHH-inside@h", "API_TOKEN=SHH to'ken", "TOPICS=2"}
	loaded := mustLoad(t, "s.yaml", Options{Environ: environ})
	keyLine := strings.Split(key, "\n")[1]

	public, _ := json.Marshal(loaded.Scenario.Workload.Public())
	everything, _ := json.Marshal(loaded.Scenario)
	outputs := map[string]string{"resolved": string(loaded.ResolvedYAML()), "explained": string(loaded.Explain()), "public": string(public),
		"masked": loaded.Mask(string(everything)), "error": mustFail(t, "s.yaml", Options{Environ: environ, Set: []string{"workload.rate=${API_TOKEN}", "workload.auth.pasword=SHH-typo"}})}
	for name, content := range loaded.Files() {
		outputs[name] = string(content)
	}
	for name, text := range outputs {
		if strings.Contains(text, "SHH") || strings.Contains(text, keyLine) {
			t.Errorf("%s shows a secret:\n%s", name, text)
		}
	}
	equal(t, "side files", len(loaded.Files()), 2)
	equal(t, "ordinary text", loaded.Mask("yes /run/token -Xmx1g me 3"), "yes /run/token -Xmx1g me 3")
	contains(t, outputs["resolved"], "me:${P}@two", "--token=${API_TOKEN}", "url: ${SERVER}", "${UNSET}", "topics: 2", "-Xmx1g")
	contains(t, outputs["public"], `"nats://one:4222,nats://two:4222"`)
	var back scenario.Workload
	if err := json.Unmarshal(public, &back); err != nil || strings.Contains(outputs["public"], "BEGIN") {
		t.Errorf("%v: %s", err, public)
	}
	equal(t, "the public workload after JSON", back, loaded.Scenario.Workload.Public())
	equal(t, "the original", loaded.Scenario.Workload.TLS.Key.Content, key)

	again := reload(t, loaded, append(environ, "UNSET=SHH-default",
		"PERFRUN_SECRET_WORKLOAD_URL=SHH-url", "PERFRUN_SECRET_WORKLOAD_AUTH_PASSWORD=SHH-literal", "PERFRUN_SECRET_WORKLOAD_TLS_KEY_FILE="+key,
		"PERFRUN_SECRET_COMPONENTS_SIDE_COMMAND_2=SHH-flag", "PERFRUN_SECRET_COMPONENTS_SIDE_ENV_DB_PASSWORD=SHH-env",
		"PERFRUN_SECRET_COMPONENTS_SIDE_ENV_OPTS=SHH-option", "PERFRUN_SECRET_COMPONENTS_SIDE_FILES_A_CONF_FILE="+filepath.Join(home, "a.conf"))...)
	a, b := again.Scenario, loaded.Scenario
	equal(t, "run again", []any{a.Workload.URL, a.Workload.Auth, a.Workload.TLS.Key.Content, a.Pyroscope, a.Components["side"].Env, a.Components["side"].Command},
		[]any{b.Workload.URL, b.Workload.Auth, key, b.Pyroscope, b.Components["side"].Env, b.Components["side"].Command})
	if text := string(again.ResolvedYAML()); strings.Contains(text, "SHH") || strings.Contains(text, keyLine) {
		t.Errorf("the second run shows a secret:\n%s", text)
	}
	contains(t, mustFail(t, "resolved.yaml", Options{Environ: environ}), "PERFRUN_SECRET_WORKLOAD_AUTH_PASSWORD is not set")
}

func TestAwkwardPasswords(t *testing.T) {
	for _, password := range []string{"x", "nats", "p@ss:word", "a%20b$"} {
		url := "nats://me:" + password + "@broker:4222"
		loaded := mustLoad(t, "quickstart", Options{Set: []string{"workload.url=" + url}})
		contains(t, string(loaded.ResolvedYAML()), "driver: nats", "@broker:4222")
		if masked := loaded.Mask(url); !strings.Contains(masked, "***") || strings.Contains(masked+string(loaded.ResolvedYAML()), ":"+password+"@") {
			t.Errorf("%s shows in %s or\n%s", password, masked, loaded.ResolvedYAML())
		}
		equal(t, "url", reload(t, loaded, "PERFRUN_SECRET_WORKLOAD_URL="+password).Scenario.Workload.URL, url)
	}
}

func TestInheritedSecretsAreMasked(t *testing.T) {
	loaded := mustLoad(t, "quickstart", Options{
		Environ: []string{"GITHUB_TOKEN=SHH-inherited", "DB_PASSWORD=postgres", "HTTPS_PROXY=http://me:SHH-proxy@h", "EDITOR=nano"},
		Set:     []string{"components.broker.env.A=SHH-inherited", "components.broker.env.B=postgres", "components.broker.env.AUTH=Bearer SHH-bearer"},
	})
	equal(t, "a log", loaded.Mask("SHH-inherited postgres SHH-proxy SHH-bearer nano"), "*** *** *** *** nano")
	contains(t, string(loaded.ResolvedYAML()), "A: ${PERFRUN_SECRET_COMPONENTS_BROKER_ENV_A}", "B: postgres")
}
