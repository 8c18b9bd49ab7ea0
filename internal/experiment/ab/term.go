package ab

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/perfrun/perfrun/internal/scenario/secret"
)

// The kinds of term, which are also their prefixes.
const (
	kindGit     = "git"
	kindImage   = "image"
	kindSet     = "set"
	kindExtends = "extends"
	kindAsIs    = "as-is"
)

// term is one --base or --candidate flag.
type term struct {
	kind  string
	key   string // a setting's path, or an image's component if one is named
	value string
}

var (
	imageReference = regexp.MustCompile(`^[A-Za-z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?$`)
	taggedImage    = regexp.MustCompile(`^([a-z0-9][a-z0-9._:/-]*):\w[\w.-]*(@sha256:[0-9a-f]{64})?$`)
	settingPath    = regexp.MustCompile(`^(workload|components|faults|thresholds|pyroscope|description)\b[^=]*=`)
	secondSetting  = regexp.MustCompile(`[,; ]\s*(workload|components)\.[\w.-]+=`)
)

// parseTerm reads KIND:VALUE, or a bare value that can be only one kind.
func parseTerm(text string, isRevision func(string) bool) (term, error) {
	if text == kindAsIs {
		return term{kind: kindAsIs}, nil
	}
	kind, value, _ := strings.Cut(text, ":")
	switch kind {
	case kindGit, kindImage, kindSet, kindExtends:
		if value != "" {
			return explicitTerm(kind, value)
		}
	}

	shown, revision := secret.Strip(text), text != "" && isRevision(text)
	tagged := taggedImage.FindStringSubmatch(text)
	switch setting := strings.Contains(text, "=") && settingPath.MatchString(text); {
	case text == "" || text == kind+":":
		return term{}, errors.New("is empty; write git:REVISION, image:IMAGE, set:PATH=VALUE, extends:CONFIG or as-is")
	case setting && revision:
		return term{}, fmt.Errorf("%s is both a revision and a setting; write git:%[1]s or set:%[1]s", shown)
	case setting && secondSetting.MatchString(text):
		return term{}, errors.New("seems to hold several settings; repeat the flag for each, or write set:PATH=VALUE if it is one")
	case setting:
		return explicitTerm(kindSet, text)
	case revision:
		return term{kind: kindGit, value: text}, nil
	case tagged != nil && !isRevision(kind):
		return term{kind: kindImage, value: text}, nil
	case strings.Contains(text, "="):
		key, _, _ := strings.Cut(text, "=")
		return term{}, fmt.Errorf("%s is no setting; write its whole path, as in set:workload.rate=5k, or image:%[1]s=IMAGE for a component's image", key)
	}
	return term{}, fmt.Errorf("%s is no revision of a repository here, and not plainly an image; write git:%[1]s, image:%[1]s or extends:%[1]s", shown)
}

func explicitTerm(kind, text string) (term, error) {
	t := term{kind: kind, value: text}
	key, value, named := strings.Cut(text, "=")
	if named && (kind == kindSet || kind == kindImage) {
		t.key, t.value = strings.TrimSpace(key), value
	}
	switch {
	case kind == kindSet && t.key == "":
		return term{}, errors.New("write set:PATH=VALUE, such as set:workload.nats.storage=memory")
	case kind == kindImage && !imageReference.MatchString(t.value):
		return term{}, errors.New("write image:IMAGE or image:COMPONENT=IMAGE, such as image:apachepulsar/pulsar:4.2.4")
	}
	return t, nil
}
