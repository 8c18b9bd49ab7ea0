package launcher

import (
	"testing"

	"github.com/perfrun/perfrun/internal/result"
)

func TestNoLossIsToldApartFromNoCheck(t *testing.T) {
	stored := new(int64(3))
	for _, c := range []struct {
		from result.Delivery
		want Delivery
	}{
		{result.Delivery{Sent: 5, Complete: true, NotChecked: true}, Delivery{Sent: 5, NotChecked: true}},
		{
			result.Delivery{Complete: true, LostFromStorage: stored, Counts: result.Counts{Foreign: 1, NotDrained: 2}},
			Delivery{Complete: true, LostFromStorage: stored, Foreign: 1, NotDrained: 2},
		},
	} {
		if got := newResult(&result.Result{Delivery: c.from}, "").Delivery; got != c.want {
			t.Errorf("got %+v, want %+v", got, c.want)
		}
	}
}
