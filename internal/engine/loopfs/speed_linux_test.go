package loopfs

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/perfrun/perfrun/internal/scenario"
)

// BenchmarkAgainstPlainFolder gives the median time on a new disk over that in a folder of the file system beneath it, taken in turns.
func BenchmarkAgainstPlainFolder(b *testing.B) {
	for _, load := range []struct {
		name                    string
		size, writes, syncEvery int // syncEvery 0 is never
	}{
		{"append-4KiB-unsynced", 4 << 10, 16 << 10, 0},
		{"append-4KiB-sync-each", 4 << 10, 500, 1},
		{"append-256MiB-sync-once", 1 << 20, 256, 256},
	} {
		b.Run(load.name, func(b *testing.B) {
			_, onDisk := mounted(b, "benchmark", scenario.DefaultDiskSize)
			plain, block := b.TempDir(), make([]byte, load.size)
			took := map[string][]time.Duration{}
			for dirs := []string{onDisk, plain}; b.Loop(); slices.Reverse(dirs) {
				for _, dir := range dirs {
					file, err := os.CreateTemp(dir, "")
					must(b, err)
					start := time.Now()
					for n := 1; n <= load.writes && err == nil; n++ {
						if _, err = file.Write(block); load.syncEvery > 0 && n%load.syncEvery == 0 {
							err = errors.Join(err, file.Sync())
						}
					}
					took[dir] = append(took[dir], time.Since(start))
					// Each file stays, as a log does, so no turn writes where an earlier one did.
					must(b, errors.Join(err, file.Sync(), file.Close()))
				}
			}
			median := func(dir string) float64 { return slices.Sorted(slices.Values(took[dir]))[len(took[dir])/2].Seconds() }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(plain)*1000, "plain-ms")
			b.ReportMetric(median(onDisk)*1000, "disk-ms")
			b.ReportMetric(median(onDisk)/median(plain), "disk/plain")
		})
	}
}
