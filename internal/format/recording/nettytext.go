package recording

import (
	"cmp"
	"strings"

	"github.com/perfrun/perfrun/internal/result/metric"
)

const shownPools = 15

// Text is the summary for a terminal.
func (n *Netty) Text() string {
	var p page
	overview := [][]string{{"Time", n.describe()}, {"Events", count(n.Events)}}
	if n.Messages > 0 {
		overview = append(overview, []string{"Messages", count(n.Messages)})
	}
	p.table("ll", overview)
	p.WriteByte('\n')
	for _, finding := range n.Findings {
		p.bullet(finding.Message)
	}
	if len(n.Findings) == 0 {
		p.bullet("Nothing stands out.")
	}
	if n.Events == 0 {
		return p.String()
	}
	heads, align := []string{"Count", "Bytes", "Count/s", "Bytes/s", "Count/msg", "Bytes/msg"}, "lrrrr"
	if n.Messages > 0 {
		align += "rr"
	}
	p.table(align, append([][]string{append([]string{"Event"}, heads...)}, n.eventRows()...))
	if n.BufferAllocations.Count > 0 {
		rows := [][]string{append([]string{"Buffer size"}, heads...)}
		for _, class := range n.BufferSizes {
			rows = append(rows, flowRow(class.Label, class.Flow))
		}
		p.table(align, rows)
	}
	if len(n.ThreadPools) > 0 {
		p.table("lrrrrr", n.poolRows())
	}
	if len(n.LiveChunks) > 0 {
		rows := [][]string{{"Live chunk bytes", "Start", "Peak", "End", "Over time"}}
		for _, live := range n.LiveChunks {
			rows = append(rows, []string{
				live.Allocator + ", " + live.Memory, size(live.Points[0].Bytes), size(live.PeakBytes), size(live.EndBytes), sparkline(live),
			})
		}
		p.table("lrrrl", rows)
	}
	return p.String()
}

func size(n int64) string { return metric.Bytes.Format(float64(n)) }

func flowRow(label string, f Flow) []string {
	row := []string{label, count(f.Count), size(f.Bytes), metric.Count.Format(f.PerSecond), metric.Bytes.Format(f.BytesPerSecond)}
	if f.PerMessage != nil {
		row = append(row, metric.Count.Format(*f.PerMessage), metric.Bytes.Format(*f.BytesPerMessage))
	}
	return row
}

func (n *Netty) eventRows() (rows [][]string) {
	for kind, total := range n.totals() {
		if total.Count == 0 {
			continue
		}
		rows = append(rows, flowRow(nettyEvents[kind].name, *total))
		for _, g := range n.Groups {
			if g.Event == nettyEvents[kind].name {
				allocator := cmp.Or(strings.TrimSuffix(g.Allocator, "ByteBufAllocator"), g.Allocator)
				label := strings.TrimRight(strings.Join([]string{g.Memory, g.Chunk, g.Scope}, ", "), ", ")
				rows = append(rows, flowRow("  "+allocator+": "+label, g.Flow))
			}
		}
	}
	return rows
}

func (n *Netty) poolRows() [][]string {
	rows := [][]string{{"Thread pool", "Threads", "Buffers", "Bytes", "Chunks", "Bytes"}}
	for _, pool := range n.ThreadPools[:min(len(n.ThreadPools), shownPools)] {
		rows = append(rows, []string{
			pool.Name, count(int64(pool.Threads)),
			count(pool.Buffers.Count), size(pool.Buffers.Bytes), count(pool.Chunks.Count), size(pool.Chunks.Bytes),
		})
	}
	if more := len(n.ThreadPools) - shownPools; more > 0 {
		rows = append(rows, []string{count(int64(more)) + " more in --format json", "", "", "", "", ""})
	}
	return rows
}

// sparkline draws the highest point of each stretch of time.
func sparkline(live LiveChunks) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	var low int64
	for _, point := range live.Points {
		low = min(low, point.Bytes)
	}
	line := make([]rune, min(len(live.Points), 30))
	for i, point := range live.Points {
		level := int(ratio(point.Bytes-low, live.PeakBytes-low) * float64(len(levels)-1))
		cell := &line[i*len(line)/len(live.Points)]
		*cell = max(*cell, levels[min(max(level, 0), len(levels)-1)])
	}
	return string(line)
}
