package kafka

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestOnlyWhatWasNeverCommittedIsSkipped(t *testing.T) {
	at := func(offset int64) map[string]map[int32]kgo.EpochOffset {
		return map[string]map[int32]kgo.EpochOffset{"t": {0: {Offset: offset}}}
	}
	var u uncommitted
	expect := func(why string, application int, fetched, want int64) {
		t.Helper()
		offsets := map[string]map[int32]kgo.Offset{"t": {0: kgo.NewOffset().At(fetched)}}
		u.skip(application, offsets)
		if got := offsets["t"][0].EpochOffset().Offset; got != want {
			t.Errorf("%s: resumes at %d, want %d", why, got, want)
		}
	}
	u.keep(0, nil, at(10))
	expect("no commit yet", 0, -2, 10)
	expect("another application", 1, 3, 3)
	u.keep(0, at(50), at(60))
	expect("the last commit", 0, 50, 60)
	expect("a commit whose answer was lost", 0, 55, 60)
	expect("a later commit", 0, 70, 70)
	expect("a commit that the broker lost", 0, 40, 40)
	u.keep(0, nil, at(65))
	expect("lost again before a commit", 0, 50, 65)
	u.keep(0, at(50), at(55))
	expect("an earlier owner noticed late", 0, 50, 65)
	expect("a lost commit after those", 0, 40, 40)
}
