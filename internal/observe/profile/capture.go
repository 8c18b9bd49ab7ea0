package profile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/format/jfrfile"
	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
)

// capture is the recording of one process, checked and masked.
type capture struct {
	path     string
	pid      int
	from, to time.Time // on its machine's clock
	salvaged bool
	damage   []string

	events   map[string]int64
	jdk      jfc.Settings // in effect for the JDK's recorder
	profiler jfc.Settings // and for async-profiler
}

// takeRecordings moves what is of use out of the copied folder, in order of time.
func (j *jfrRecorder) takeRecordings(ctx context.Context, incoming string) {
	for i, source := range imagejob.Recordings(incoming) {
		r := &capture{pid: imagejob.PID(source)}
		r.path, _ = j.file(fmt.Sprintf("%s.unsorted-%d.jfr", j.Name, i))
		err := j.take(ctx, r, source)
		if err == nil {
			err = r.scan(ctx, j.asked())
		}
		if err != nil {
			_ = os.Remove(r.path) // it cannot be read, or has not been masked
			if !errors.Is(err, errEmpty) {
				j.warn("a recording of %s is lost: %v", j.Name, err)
			}
			continue
		}
		j.add(r)
	}
	slices.SortFunc(j.recordings, func(a, b *capture) int { return a.from.Compare(b.from) })
}

func (j *jfrRecorder) asked() jfc.Settings {
	if j.plan.configuration == nil {
		return nil
	}
	return j.plan.configuration.asked
}

// errEmpty is no failure: a killed JVM leaves an empty file, and one that finished leaves an empty repository.
var errEmpty = errors.New("empty")

func (j *jfrRecorder) take(ctx context.Context, r *capture, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		if chunks, _ := os.ReadDir(source); len(chunks) == 0 {
			return errEmpty
		}
		// A kill always leaves the last chunk unfinished, so that needs no warning.
		r.salvaged = true
		_, err := recording.Join(ctx, source, r.path)
		return err
	}
	whole := imagejob.WholeBytes(source)
	if whole == 0 {
		return errEmpty
	}
	r.salvaged = whole < info.Size() && j.plan.runtime == runtimeJVM
	return errors.Join(os.Truncate(source, whole), os.Rename(source, r.path))
}

// add keeps the better one where a JVM left both a file and its repository.
func (j *jfrRecorder) add(r *capture) {
	for i, other := range j.recordings {
		if other.pid == r.pid && other.from.Before(r.to) && r.from.Before(other.to) {
			if other.salvaged && r.to.After(other.to) {
				j.recordings[i], r = r, other
			}
			_ = os.Remove(r.path)
			return
		}
	}
	j.recordings = append(j.recordings, r)
}

// scan reads every event: it finds damage, notes the settings, and masks private text in place.
func (r *capture) scan(ctx context.Context, asked jfc.Settings) error {
	file, err := jfrfile.Open(ctx, r.path)
	if err != nil {
		return err
	}
	defer file.Close()
	out, err := os.OpenFile(r.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	r.events, r.jdk, r.profiler = map[string]int64{}, jfc.Settings{}, jfc.Settings{}
	err = file.Sequentially(ctx, func(chunk *jfrfile.Chunk) error { return r.scanChunk(ctx, chunk, asked, out) })
	r.from, r.to = file.Span()
	r.damage = append(r.damage, file.Warnings()...)
	return errors.Join(err, out.Close())
}

func (r *capture) scanChunk(ctx context.Context, chunk *jfrfile.Chunk, asked jfc.Settings, out *os.File) error {
	types := chunk.Types()
	counts, toMask := make([]int64, len(types)), make([][]string, len(types))
	settings, settingType := r.jdk, -1
	for _, t := range types {
		if asked[t.Name+"#enabled"] != "true" {
			toMask[t.Index] = private[t.Name]
		}
		if t.Name == "jdk.ActiveSetting" {
			settingType = t.Index
		} else if t.IsEvent && strings.HasPrefix(t.Name, "profiler.") {
			settings = r.profiler
		}
	}
	for events := chunk.Events(ctx); events.Next(); {
		index := events.Type.Index
		if counts[index]++; index == settingType {
			value := events.Value()
			// The first value counts: stopping a recording turns its events off.
			if of := chunk.TypeByID(value.Get("id").Int()); of != nil {
				if key := of.Name + "#" + value.Get("name").Text(); settings[key] == "" {
					settings[key] = value.Get("value").Text()
				}
			}
		}
		for _, field := range toMask[index] {
			if err := r.mask(events, field, out); err != nil {
				return err
			}
		}
	}
	for _, t := range types {
		r.events[t.Name] += counts[t.Index]
	}
	return nil
}

func (r *capture) mask(events *jfrfile.Events, field string, out *os.File) error {
	text := events.Value().Get(field).Text()
	data, offset := events.Raw()
	at := bytes.LastIndex(data, []byte(text))
	if at >= 0 {
		_, err := out.WriteAt(masked(field, text), offset+int64(at))
		return err
	}
	if warning := fmt.Sprintf("%s of %s could not be masked and may show secrets", field, events.Type.Name); !slices.Contains(r.damage, warning) {
		r.damage = append(r.damage, warning)
	}
	return nil
}

// interval is the time that one sample of a view stands for, or 0 if it stands for something else.
func (c *capture) interval(view recording.View) time.Duration {
	nanos := func(setting string) time.Duration {
		value, _ := strconv.ParseInt(c.profiler["jdk.ExecutionSample#"+setting], 10, 64) // 0 is the default
		return time.Duration(value)
	}
	switch event := c.profiler["jdk.ActiveRecording#event"]; {
	case view == recording.Wall && event == "wall":
		return cmp.Or(nanos("interval"), 50*time.Millisecond)
	case view == recording.Wall:
		return cmp.Or(nanos("wall"), 50*time.Millisecond)
	case view != recording.CPU:
	case slices.Contains([]string{"cpu", "cpu-clock", "ctimer", "itimer"}, event):
		return cmp.Or(nanos("interval"), 10*time.Millisecond)
	case event == "":
		period, _ := time.ParseDuration(strings.ReplaceAll(c.jdk["jdk.ExecutionSample#period"], " ", ""))
		return period
	}
	return 0
}
