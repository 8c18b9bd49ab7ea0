package secret

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/perfrun/perfrun/internal/testenv/property"
)

func TestNamed(t *testing.T) {
	for want, names := range map[bool]string{
		true: "PASSWORD PGPASSWORD DB_PASS db.passwd accessToken AWS_SECRET_ACCESS_KEY API_KEY MYSQL_PWD --pass KAFKA_SASL_JAAS_CONFIG " +
			"brokerClientAuthenticationParameters tokenSecretKey PERFRUN_SECRET_X",
		false: "PWD PATH KEY TOKEN_FILE --password-file authenticationEnabled BYPASS MAX_TOKENS partitionKey tokenAuthClaim PERFRUN_SECRET_X_FILE",
	} {
		for name := range strings.FieldsSeq(names) {
			if Named(name) != want {
				t.Errorf("Named(%s) is not %v", name, want)
			}
		}
	}
}

func TestStrip(t *testing.T) {
	for text, want := range map[string]string{
		"nats://u:p@a:1,nats://tok@b:2":   "nats://a:1,nats://b:2",
		"nats://u:p@ss@a:1":               "nats://a:1",
		"http://auth:8080/x?token=ab&n=1": "http://auth:8080/x?token=***&n=1",
		`user="a" password="b c";`:        `user="a" password="***";`,
		"sh --pass abc --password $FROM":  "sh --pass *** --password $FROM",
	} {
		if got := Strip(text); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestAStreamIsMaskedLikeTheWholeText(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var m Masker
		secrets := rapid.SliceOfN(rapid.StringMatching(`[ab]{4,6}`), 0, 3).Draw(t, "secrets")
		for _, s := range secrets {
			m.Add(s)
		}
		writes := rapid.SliceOf(rapid.StringMatching(`[aaabbb\n]{0,8}`)).Draw(t, "writes")
		var out strings.Builder
		w := m.Writer(&out)
		for _, text := range writes {
			if n, err := w.Write([]byte(text)); n != len(text) || err != nil {
				t.Fatal(n, err)
			}
		}
		whole := strings.Join(writes, "")
		if strings.HasSuffix(whole, "\n") && out.String() != m.Mask(whole) {
			t.Fatalf("a finished line is held back: %q", out.String())
		}
		if err := w.Close(); err != nil || out.String() != m.Mask(whole) {
			t.Fatalf("%q, want %q (%v)", out.String(), m.Mask(whole), err)
		}
		found := false
		for _, s := range secrets {
			if found = found || strings.Contains(whole, s); strings.Contains(out.String(), s) {
				t.Fatalf("%s shows in %q", s, out.String())
			}
		}
		if !found && out.String() != whole {
			t.Fatalf("text without secrets became %q", out.String())
		}
	})
}
