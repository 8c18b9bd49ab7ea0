package kafka

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

type groupPartition struct {
	application int
	topic       string
	partition   int32
}

// handledRange is what was handled after a partition's last commit.
type handledRange struct {
	committed int64 // negative if there was none
	handled   kgo.EpochOffset
}

// uncommitted remembers what consumers handled but could not commit. The library
// gives up its partitions when it cannot reach the coordinator, and would read
// that again: duplicates of perfrun's own making.
type uncommitted struct {
	mu     sync.Mutex
	ranges map[groupPartition]handledRange
}

func (u *uncommitted) keep(application int, committed, handled map[string]map[int32]kgo.EpochOffset) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.ranges == nil {
		u.ranges = map[groupPartition]handledRange{}
	}
	for topic, partitions := range handled {
		for partition, offset := range partitions {
			key, next := groupPartition{application, topic, partition}, handledRange{-1, offset}
			earlier, known := u.ranges[key]
			if known && earlier.handled.Offset > offset.Offset {
				continue // the partition had moved on before this member noticed
			}
			if commit, ok := committed[topic][partition]; ok {
				next.committed = commit.Offset
			} else if known {
				next.committed = earlier.committed // the library forgets a commit that was skipped past
			}
			u.ranges[key] = next
		}
	}
}

// skip moves the group's offsets past what was handled. If the broker has lost a
// commit that it confirmed, they stay: those messages come twice, and are counted.
func (u *uncommitted) skip(application int, offsets map[string]map[int32]kgo.Offset) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for topic, partitions := range offsets {
		for partition, offset := range partitions {
			s, ok := u.ranges[groupPartition{application, topic, partition}]
			if at := max(offset.EpochOffset().Offset, 0); ok && s.committed <= at && at < s.handled.Offset {
				partitions[partition] = kgo.NewOffset().At(s.handled.Offset).WithEpoch(s.handled.Epoch)
			}
		}
	}
}
