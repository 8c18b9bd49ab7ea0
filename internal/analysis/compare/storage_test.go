package compare

import (
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

func TestLossFromStorageIsComparedWhereBothSidesWereAudited(t *testing.T) {
	found := func(a result.Audit) []edit { return []edit{every(func(r *result.Result) { r.Delivery.SetAudit(a) })} }
	clean, lossy := found(result.Audit{}), found(result.Audit{Lost: 40})
	check(t, map[string]verdictCase{
		"newly":         {5, clean, lossy, "", Failed, 1, "newly loses stored messages: 200 in 5 of 5 runs"},
		"damage":        {5, clean, found(result.Audit{Damaged: 1}), "", Failed, 1, "newly damages stored messages"},
		"alike":         {5, lossy, lossy, "", Unchanged, 0, "as the base does"},
		"mended":        {5, lossy, clean, "", Unchanged, 0, ""},
		"no audit":      {5, nil, lossy, "", Inconclusive, 0, "the base has no data for that"},
		"an unread one": {5, found(result.Audit{Unread: 9}), lossy, "--strict", Inconclusive, 1, "the base has no data for that"},
	})
}
