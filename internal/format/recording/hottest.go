package recording

const hottestMethods = 20

// A Method has samples in which it was running (Self) or on the stack (Total).
type Method struct {
	Name  string `json:"name"`
	Self  int64  `json:"self"`
	Total int64  `json:"total"`
}

// UnnamedNative counts the samples that have a native frame with no symbol,
// anywhere in their stack. Shares are fractions of all samples.
type UnnamedNative struct {
	Samples   int64            `json:"samples"`
	Share     float64          `json:"share"`
	Libraries []UnnamedLibrary `json:"libraries"` // largest first
}

// UnnamedLibrary is one library's part. A sample can count for several.
type UnnamedLibrary struct {
	Library string  `json:"library"`
	Samples int64   `json:"samples"`
	Share   float64 `json:"share"`
	Self    int64   `json:"self"` // samples in which the unnamed frame was running
}

func (s *Summary) addSamples(t *stackTable) {
	s.HottestMethods, s.UnnamedNative.Libraries = []Method{}, []UnnamedLibrary{}
	view := CPU
	chosen, ok := view.pick(t.present)
	if !ok {
		view = Wall
		if chosen, ok = view.pick(t.present); !ok {
			return
		}
	}
	s.SampleView = view

	// Frames of one name in several libraries are one method.
	first, canonical := map[string]int{}, make([]int, len(t.frames))
	for id, f := range t.frames {
		if _, ok := first[f.name]; !ok {
			first[f.name] = id
		}
		canonical[id] = first[f.name]
	}
	methods, lastSeen := make([]Method, len(t.frames)), make([]int, len(t.frames))
	var ids []uint32
	for n, e := range t.samples.entries {
		if e.source&chosen.takes == 0 {
			continue
		}
		ids = t.appendFrames(ids[:0], e.stack)
		s.Samples += e.samples
		methods[canonical[ids[0]]].Self += e.samples
		unnamed := false
		for _, id := range ids {
			unnamed = unnamed || t.frames[id].unnamed
			if m := canonical[id]; lastSeen[m] != n+1 { // recursion counts once
				lastSeen[m] = n + 1
				methods[m].Total += e.samples
			}
		}
		if unnamed {
			s.UnnamedNative.Samples += e.samples
		}
	}

	self, libraries := map[string]int64{}, map[string]int64{}
	for name, id := range first {
		if methods[id].Self > 0 {
			self[name] = methods[id].Self
		}
		if t.frames[id].unnamed && methods[id].Total > 0 {
			libraries[name] = methods[id].Total
		}
	}
	for _, name := range largestFirst(self)[:min(len(self), hottestMethods)] {
		s.HottestMethods = append(s.HottestMethods, Method{name, self[name], methods[first[name]].Total})
	}
	s.UnnamedNative.Share = ratio(s.UnnamedNative.Samples, s.Samples)
	for _, name := range largestFirst(libraries) {
		s.UnnamedNative.Libraries = append(s.UnnamedNative.Libraries,
			UnnamedLibrary{name, libraries[name], ratio(libraries[name], s.Samples), self[name]})
	}
}

func ratio(part, whole int64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
