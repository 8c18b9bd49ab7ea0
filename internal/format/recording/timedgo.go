package recording

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/render/flame"
)

const maxTimesBytes = 256 << 20 // unpacked

// sampleTimes is the file that says when the samples of a Go program's CPU profile were taken, as gzipped JSON.
// Times are milliseconds from Start, which is on the run's clock.
type sampleTimes struct {
	Start   time.Time  `json:"start"`
	Profile []byte     `json:"profile"` // in pprof's format, with counts of samples
	Covered [][2]int64 `json:"covered"` // the whole profile, or each of its slices
	// Either each of the profile's samples has the Times of all that it counts, or its index in Covered.
	Times [][]int32 `json:"times,omitempty"`
	Slice []int64   `json:"slice,omitempty"`
}

// EncodeSampleTimes makes the file of result.Profile.SampleTimes. It takes one CPU profile with the
// times of each sample, or slices without. offset is how far their clock is ahead of the run's.
func EncodeSampleTimes(parts []*profile.Profile, times [][]int32, offset time.Duration) ([]byte, error) {
	const label = "slice"
	file, p := sampleTimes{Start: time.Unix(0, parts[0].TimeNanos).Add(-offset).UTC(), Times: times}, parts[0]
	for i, part := range parts {
		from := time.Duration(part.TimeNanos - parts[0].TimeNanos)
		file.Covered = append(file.Covered, [2]int64{from.Milliseconds(), (from + time.Duration(part.DurationNanos)).Milliseconds()})
		for _, sample := range part.Sample {
			sample.Label, sample.NumUnit, sample.NumLabel = nil, nil, map[string][]int64{label: {int64(i)}} // keeps slices apart in a merge
		}
	}
	if times == nil {
		var err error
		if p, err = profile.Merge(parts); err != nil {
			return nil, err
		}
	}
	p.SampleType, p.DefaultSampleType = p.SampleType[:1], ""
	for _, sample := range p.Sample {
		if times == nil {
			file.Slice = append(file.Slice, sample.NumLabel[label][0])
		}
		sample.Value, sample.NumLabel, sample.NumUnit = sample.Value[:1], nil, nil
	}
	var inner, out bytes.Buffer
	err := p.WriteUncompressed(&inner)
	file.Profile = inner.Bytes()
	packed := gzip.NewWriter(&out)
	err = errors.Join(err, json.NewEncoder(packed).Encode(file), packed.Close())
	return out.Bytes(), err
}

func readSampleTimes(path string, zero time.Time, window flame.Stretch) (*flame.Timed, error) {
	file, p, err := decodeSampleTimes(path)
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	start := file.Start.Sub(zero).Truncate(time.Millisecond)
	at := func(millis int64) time.Duration { return start + time.Duration(millis)*time.Millisecond }
	timed := &flame.Timed{Profile: p, Stretch: flame.Stretch{From: at(file.Covered[0][0]), To: at(file.Covered[len(file.Covered)-1][1])}}
	if file.Times != nil {
		timed.Stretch = timed.Within(window)
		for sample, times := range file.Times {
			for _, millis := range times {
				timed.Hits = append(timed.Hits, flame.Hit{At: at(int64(millis)), Sample: int32(sample), Count: 1})
			}
		}
		return timed, nil
	}
	stretchOf := func(slice [2]int64) flame.Stretch { return flame.Stretch{From: at(slice[0]), To: at(slice[1])} }
	// A slice that is mostly idle would make all others look busy.
	counts := func(s flame.Stretch) bool { return s.Within(window).Length() >= min(s.Length(), window.Length())*3/4 }
	for _, slice := range file.Covered {
		if s := stretchOf(slice); counts(s) {
			timed.Slices = append(timed.Slices, s)
		}
	}
	if timed.Stretch = (flame.Stretch{}); len(timed.Slices) > 0 {
		timed.Stretch = flame.Stretch{From: timed.Slices[0].From, To: timed.Slices[len(timed.Slices)-1].To}
	}
	for sample, slice := range file.Slice {
		if slice < 0 || slice >= int64(len(file.Covered)) {
			return nil, fmt.Errorf("%s is damaged: a sample is in no slice", path)
		}
		if s := stretchOf(file.Covered[slice]); counts(s) {
			timed.Hits = append(timed.Hits, flame.Hit{At: s.From, Sample: int32(sample), Count: int32(p.Sample[sample].Value[0])})
		}
	}
	return timed, nil
}

func decodeSampleTimes(path string) (file sampleTimes, p *profile.Profile, err error) {
	stored, err := os.Open(path)
	if err != nil {
		return file, nil, err
	}
	defer func() { _ = stored.Close() }()
	unpacked, err := gzip.NewReader(stored)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unpacked, maxTimesBytes)).Decode(&file)
	}
	if err == nil {
		p, err = profile.ParseUncompressed(file.Profile)
	}
	if err == nil {
		err = p.CheckValid()
	}
	if err == nil && (len(file.Covered) == 0 || len(p.SampleType) != 1 || len(file.Times)+len(file.Slice) != len(p.Sample)) {
		err = errors.New("its times are not those of its samples")
	}
	return file, p, err
}
