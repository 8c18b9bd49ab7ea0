package compare

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

// frees gives every run two replicas, in each of which the named pools free one chunk a message.
func frees(pools ...string) edit {
	netty := &result.Netty{Figures: []result.NettyFigure{{Name: "chunk frees", Count: int64(len(pools))}}}
	var parts []result.NettyFigure
	for _, pool := range pools {
		parts = append(parts, result.NettyFigure{Name: pool, Count: 1, PerMessage: 1, BytesPerMessage: 1024})
	}
	if len(parts) > 0 {
		netty.Splits = []result.NettySplit{{Figure: "chunk frees", By: result.ByThreadPool, Parts: parts}}
	}
	return withNetty(netty)
}

func withNetty(netty *result.Netty) edit {
	return every(func(r *result.Result) { r.Components[0].Profiles = []result.Profile{{Netty: netty}, {Netty: netty}} })
}

func TestANettyPartThatIsMissingIsZeroOnlyOnEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		base edit
		want string
	}{
		"the same":            {frees("evictor", "io"), "2"},
		"other pools":         {frees("io"), "0"},
		"no such events":      {frees(), "0"},
		"a split that is cut": {frees("io", result.OtherParts), "no data"},
		"an older run":        {withNetty(&result.Netty{Figures: []result.NettyFigure{{Name: "chunk frees", Count: 5}}}), "no data"},
		"not recorded":        {withNetty(&result.Netty{}), "no data"},
	} {
		comparison := judged(t, side("a", 2, c.base), side("b", 2, frees("evictor", "io")))
		part := comparison.NettyParts[slices.IndexFunc(comparison.NettyParts, func(p NettyPart) bool { return p.Part == "evictor" })]
		got := "no data"
		if part.Base != nil {
			got = fmt.Sprint(part.Base.PerMessage)
		}
		if got != c.want || *part.Candidate != (NettyRate{2, 2048}) {
			t.Errorf("%s: the base has %s, want %s; the candidate %+v", name, got, c.want, part.Candidate)
		}
		for _, format := range []Format{Text, Markdown, HTML} {
			if text := string(must(comparison.Render(format, false))); !strings.Contains(text, "Netty by thread pool") || !strings.Contains(text, "evictor") {
				t.Errorf("%s: %s", name, text)
			}
		}
	}
}
