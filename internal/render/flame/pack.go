package flame

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/result/metric"
)

const (
	// What a node of the tree and a count of a stack in a bin take in a page, about.
	nodeBytes = 5
	cellBytes = 2
	// keyWeight makes pruning spare the stacks of key stretches, which are rare over a long run.
	keyWeight = 100
	// Beyond poolStep, telling threads apart costs too much of the time's resolution.
	poolStep = time.Second
	// Until the tree is down to fewestNodes, it is pruned to leave fewestBins.
	fewestBins  = 200
	fewestNodes = 2000
	maxPacks    = 8
)

// steps are the lengths of a bin, in the order in which they are tried. The last makes one bin of any run.
var steps = []time.Duration{
	20 * time.Millisecond, 100 * time.Millisecond, 500 * time.Millisecond, time.Second, 2 * time.Second, 5 * time.Second,
	15 * time.Second, time.Minute, 5 * time.Minute, time.Hour, 1000 * time.Hour,
}

// trackData is a Timed for the script. Times are in milliseconds.
type trackData struct {
	tree
	Edges   []int64    `json:"edges"` // of the bins, each from the one before
	Covered [][2]int64 `json:"covered"`
	// For each stack, Cells says in how many bins it has samples. Those bins follow in Bins,
	// each from the one before, and their samples in Counts.
	Cells  []int32 `json:"cells"`
	Bins   []int32 `json:"bins"`
	Counts []int32 `json:"counts"`
	Heat   *heat   `json:"heat,omitempty"`
}

// heat counts all samples in steps, from a whole second on.
type heat struct {
	From   int64   `json:"from"`
	Step   int64   `json:"step"`
	Counts []int32 `json:"counts"`
}

// A packer fits a Timed into a number of bytes.
type packer struct {
	*Timed
	set     *stackSet
	keys    []Stretch
	hits    [][]Hit // by sample
	weights []int64 // by sample
}

// Pack encodes timed samples for an Explorer in at most limit bytes. If need be it joins rare stacks
// and takes longer steps of time, and says so in its notes. Key stretches, such as spikes, can still be selected exactly.
func (t *Timed) Pack(limit int, keys []Stretch) (packed string, notes []string, err error) {
	set, err := readStacks("", t.Profile)
	if err != nil {
		return "", nil, err
	}
	set.splitThreads()
	p := packer{Timed: t, set: set, keys: keys}
	p.weigh()
	heat := p.heat(limit / 5)
	aim := limit
	for range maxPacks {
		data, notes := p.fit(aim/3/nodeBytes, aim/2/cellBytes)
		data.Heat = heat
		if packed, err = encode(data); err != nil || len(packed) <= limit {
			return packed, notes, err
		}
		aim = int(0.85 * float64(aim) * float64(limit) / float64(len(packed)))
	}
	return "", nil, errors.New("its samples do not fit into its part of the page, " + metric.Bytes.Format(float64(limit)))
}

func (p *packer) weigh() {
	var starts, ends []time.Duration
	for _, key := range p.keys {
		starts, ends = append(starts, key.From), append(ends, key.To)
	}
	slices.Sort(starts)
	slices.Sort(ends)
	p.hits, p.weights = make([][]Hit, len(p.Profile.Sample)), make([]int64, len(p.Profile.Sample))
	for _, hit := range p.Hits {
		weight := int64(hit.Count)
		if upTo(starts, hit.At) > upTo(ends, hit.At) {
			weight += keyWeight
		}
		p.hits[hit.Sample] = append(p.hits[hit.Sample], hit)
		p.weights[hit.Sample] += weight
	}
}

// upTo counts the times that are not after at.
func upTo(sorted []time.Duration, at time.Duration) int {
	n, _ := slices.BinarySearch(sorted, at+1)
	return n
}

// fit prunes the tree to so many nodes, and takes the shortest step that gives no more than so many cells.
// If that step would be too long to select by, it gives up more of the tree first.
func (p *packer) fit(nodes, cells int) (data trackData, notes []string) {
	var set *stackSet
	var distinct []stack
	var step time.Duration
	var pooled bool
	for ; data.Edges == nil; nodes /= 4 {
		set, pooled = p.set.pruned(p.weights, nodes), false
		slices.SortFunc(set.stacks, byPathAndThread)
		for _, step = range steps {
			if step > max(poolStep, p.Length()/fewestBins) && nodes > fewestNodes {
				break
			}
			if step > poolStep && !pooled {
				set.poolThreads()
				slices.SortFunc(set.stacks, byPathAndThread)
				pooled = true
			}
			if int(p.Length()/step) <= cells {
				if data, distinct = p.bin(set.stacks, p.edges(step), cells, step == steps[len(steps)-1]); data.Edges != nil {
					break
				}
			}
		}
	}
	rare := p.rareShare(set)
	data.tree = newTree(set.names, distinct)
	data.dropUnusedNames()
	for _, covered := range p.covered() {
		data.Covered = append(data.Covered, [2]int64{covered.From.Milliseconds(), covered.To.Milliseconds()})
	}
	if step > steps[0] {
		notes = append(notes, fmt.Sprintf("To keep the page small, a selection grows to steps of %s, or to the edge of one of the highest spikes.",
			metric.Seconds.Format(min(step, p.Length()).Seconds())))
	}
	if rare > 0 {
		notes = append(notes, fmt.Sprintf("To keep the page small, the rarest stacks end early, in %s: %s of the samples.", rareFrame, metric.Ratio.Format(rare)))
	}
	if pooled && data.Thread != nil {
		notes = append(notes, "To keep the page small, threads are joined into their pools.")
	}
	return data, notes
}

func (p *packer) rareShare(pruned *stackSet) float64 {
	var rare, all int64
	for _, s := range pruned.stacks {
		if all += s.values[0]; strings.HasPrefix(pruned.names[s.frame(s.depth()-1)], rareFrame) {
			rare += s.values[0]
		}
	}
	return float64(rare) / float64(max(all, 1))
}

// edges are whole milliseconds, so that a command can name them exactly.
func (p *packer) edges(step time.Duration) []time.Duration {
	edges := []time.Duration{p.From, p.To}
	if p.Slices != nil {
		for i, slice := range p.Slices {
			if i == 0 || slice.From-edges[len(edges)-1] >= step {
				edges = append(edges, slice.From)
			}
		}
	} else {
		for at := p.From.Truncate(step); at < p.To; at += step {
			edges = append(edges, at)
		}
		for _, key := range p.keys {
			edges = append(edges, key.From, key.To)
		}
	}
	for i, at := range edges {
		edges[i] = min(max(at, p.From), p.To).Truncate(time.Millisecond)
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// bin counts the samples of each distinct stack in each bin. Unless it must, it gives nothing once there are too many cells.
func (p *packer) bin(stacks []stack, edges []time.Duration, cells int, must bool) (data trackData, distinct []stack) {
	counts, touched := make([]int32, len(edges)), []int32{}
	within := Stretch{edges[0], edges[len(edges)-1]}
	for i, s := range stacks {
		for _, hit := range p.hits[s.sample] {
			hit.each(within, func(at time.Duration, count int32) {
				bin := upTo(edges, at) - 1
				if counts[bin] == 0 {
					touched = append(touched, int32(bin))
				}
				counts[bin] += count
			})
		}
		if len(touched) == 0 || i+1 < len(stacks) && byPathAndThread(s, stacks[i+1]) == 0 {
			continue
		}
		slices.Sort(touched)
		var previous int32
		for _, bin := range touched {
			data.Bins, data.Counts = append(data.Bins, bin-previous), append(data.Counts, counts[bin])
			previous, counts[bin] = bin, 0
		}
		data.Cells, distinct, touched = append(data.Cells, int32(len(touched))), append(distinct, s), touched[:0]
		if len(data.Bins) > cells && !must {
			return trackData{}, nil
		}
	}
	var previous time.Duration
	for _, at := range edges {
		data.Edges, previous = append(data.Edges, (at-previous).Milliseconds()), at
	}
	return data, distinct
}

// heat takes the shortest step below a second that gives no more than so many counts, if there is one.
func (p *packer) heat(most int) *heat {
	i := slices.IndexFunc(steps, func(step time.Duration) bool { return int(p.Length()/step) <= most })
	if p.Slices != nil || i < 0 || steps[i] >= time.Second {
		return nil
	}
	from, step := p.From.Truncate(time.Second), steps[i]
	if from > p.From {
		from -= time.Second
	}
	h := &heat{from.Milliseconds(), step.Milliseconds(), make([]int32, (p.To-from+step-1)/step)}
	for _, hit := range p.Hits {
		hit.each(p.Stretch, func(at time.Duration, count int32) { h.Counts[(at-from)/step] += count })
	}
	return h
}

func encode(data trackData) (string, error) {
	var out bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&out, 4) // a valid level, which takes half the time of the default
	err := errors.Join(json.NewEncoder(packed).Encode(data), packed.Close())
	return base64.StdEncoding.EncodeToString(out.Bytes()), err
}
