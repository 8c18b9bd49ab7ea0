package profile

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	pprof "github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/exit"
	"github.com/perfrun/perfrun/internal/format/jfc"
	"github.com/perfrun/perfrun/internal/format/recording"
	"github.com/perfrun/perfrun/internal/observe"
	"github.com/perfrun/perfrun/internal/observe/imagejob"
	"github.com/perfrun/perfrun/internal/observe/maven"
	"github.com/perfrun/perfrun/internal/result"
	"github.com/perfrun/perfrun/internal/testenv"
)

func TestAWaitLastsAsLongAsTheFileGrows(t *testing.T) {
	for growsFor, want := range map[time.Duration]time.Duration{0: stallTime, 10 * time.Minute: 10*time.Minute + stallTime, 2 * time.Hour: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			size := func(context.Context) int64 { return int64(min(time.Since(start), growsFor).Seconds()) * minGrowth }
			err := whileGrowing(t.Context(), stallTime, size, func(ctx context.Context) error {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-time.After(time.Hour):
					return nil
				}
			})
			if time.Since(start) != want || (err == nil) != (want == time.Hour) {
				t.Errorf("growing for %s: waited %s, %v", growsFor, time.Since(start), err)
			}
		})
	}
}

func TestNoPauseIsZeroOnlyIfOneWouldHaveShown(t *testing.T) {
	for _, c := range []struct {
		gc        recording.GC
		threshold string
		want      bool
	}{
		{recording.GC{}, "10 ms", true},
		{recording.GC{Concurrent: true}, "10 ms", false},
		{recording.GC{Concurrent: true}, "0 ms", true},
		{recording.GC{Concurrent: true, Count: 1}, "10 ms", true},
	} {
		settings := jfc.Settings{"jdk.GCPhasePause#enabled": "true", "jdk.ExecuteVMOperation#enabled": "true", "jdk.ExecuteVMOperation#threshold": c.threshold}
		if sawGC(c.gc, settings) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestMaskedKeepsOnlyTheJVMsOwnFlags(t *testing.T) {
	const text = "-Xmx1g -Dp=a b -javaagent:x.jar=key -XX:OnError=c --add-opens=m/p=ALL"
	if got := string(masked("jvmArguments", text)); got != "-Xmx1g -Dp=* * -javaagent:x.jar=*** -XX:OnError=* --add-opens=m/p=ALL" {
		t.Error(got)
	}
	if got := string(masked("javaArguments", "Main --token é")); got != "Main **********" {
		t.Error(got)
	}
}

// Another recording in the same JVM can turn on what perfrun's configuration turns off.
func TestPrivateEventsAreMaskedUnlessAskedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "r.jfr")
	record(t, path, "NOTE=plum-in-the-environment")
	for _, c := range []struct {
		asked jfc.Settings
		shown bool
	}{{jfc.Settings{"jdk.InitialEnvironmentVariable#enabled": "true"}, true}, {nil, false}, {nil, false}} {
		capture := &capture{path: path}
		err := capture.scan(t.Context(), c.asked)
		content, _ := os.ReadFile(path)
		if err != nil || len(capture.damage) > 0 || bytes.Contains(content, []byte("plum-in-the")) != c.shown {
			t.Errorf("%+v: %v, %v", c, err, capture.damage)
		}
	}
}

func TestDifferences(t *testing.T) {
	asked := jfc.Settings{
		"a#enabled": "true", "a#threshold": "10 ms", "a#typo": "x", "a#period": "0 ms",
		"jdk.ThreadPark#threshold": "1 ms", "jdk.Nope#enabled": "true", "custom.Unloaded#enabled": "true",
	}
	c := configuration{asked: asked, settings: asked}
	got := c.differences(jfc.Settings{"a#enabled": "true", "a#threshold": "20 ms", "a#period": "0 ns", "jdk.ThreadPark#enabled": "false"}, true)
	if want := []string{
		"a#threshold is 20 ms, not 10 ms", "a#typo is not a setting of that event", "jdk.Nope#enabled is of an event that this JVM does not have",
		"jdk.ThreadPark#threshold has no effect, since async-profiler records that event in its own way",
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("%q", got)
	}
}

func TestMetricsNeedEveryReplicaAndTheWholeWindow(t *testing.T) {
	window := &result.Window{From: time.Unix(100, 0), To: time.Unix(110, 0), Messages: 10}
	whole := analysis{
		Profile:   result.Profile{From: window.From, To: window.To, GCPauses: []result.Pause{{Seconds: 0.5}}},
		allocated: new(100.0), churned: new(30.0), sawGC: true,
	}
	short, salvaged := whole, whole
	short.To, salvaged.allocated = time.Unix(105, 0), nil
	for _, c := range []struct {
		second []analysis
		want   string
	}{
		{[]analysis{whole}, "map[alloc.perMessage.b:20 gc.pauseMax.b:0.5 netty.chunkChurn.b:6]"},
		{[]analysis{salvaged}, "map[gc.pauseMax.b:0.5 netty.chunkChurn.b:6]"},
		{[]analysis{short}, "map[]"},
		{nil, "map[]"},
	} {
		metrics := map[string]float64{}
		if addMetrics(metrics, window, "b", [][]analysis{{whole}, c.second}); fmt.Sprint(metrics) != c.want {
			t.Errorf("got %v, want %s", metrics, c.want)
		}
	}
}

func TestGrowth(t *testing.T) {
	heap := func(count int64) *pprof.Profile {
		types := []*pprof.ValueType{{Type: "alloc_objects"}, {Type: "alloc_space"}, {Type: "inuse_space"}}
		return &pprof.Profile{SampleType: types, PeriodType: types[1], Sample: []*pprof.Sample{{Value: []int64{count, 8 * count, 1}}}}
	}
	for after, want := range map[int64]string{15: "[5 40] false", 4: "[4 32] true"} {
		p, restarted, err := growth(heap(10), heap(after))
		if err != nil || fmt.Sprint(p.Sample[0].Value, restarted) != want {
			t.Errorf("%v, %v, %v", p, restarted, err)
		}
	}
}

func TestTheLibraryMustFitTheImage(t *testing.T) {
	path := testenv.NeedEnv(t, "PERFRUN_TEST_ASYNC_PROFILER")
	given := &libraries{given: filepath.Dir(path)}
	if err := given.check(); err != nil {
		t.Fatal(err)
	}
	_, err := given.find(t.Context(), nil, imagejob.Facts{OS: "linux", Arch: "s390"})
	if exit.Code(err) != exit.BadInput || !strings.Contains(err.Error(), "linux/s390") {
		t.Error(err)
	}
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	for _, folder := range []string{"linux-x64", "linux-arm64"} {
		file, _ := archive.Create(folder + "/" + libraryName)
		_, _ = file.Write(given.content)
	}
	_ = archive.Close()
	_, forAMD := libraryFor(jar.Bytes(), imagejob.Facts{OS: "linux", Arch: "amd64"})
	_, forARM := libraryFor(jar.Bytes(), imagejob.Facts{OS: "linux", Arch: "arm64"})
	if (forAMD == nil) == (forARM == nil) {
		t.Errorf("one build fits one architecture: %v, %v", forAMD, forARM)
	}
	if own, err := new(libraries).find(t.Context(), nil, imagejob.Facts{AsyncProfiler: "/opt/x.so"}); err != nil || own.path != "/opt/x.so" {
		t.Errorf("%v, %v", own, err)
	}
	if err := (&libraries{given: "profile.go"}).check(); exit.Code(err) != exit.BadInput {
		t.Error(err)
	}
}

func TestAFetchedJarIsCheckedAndCached(t *testing.T) {
	bin := t.TempDir()
	mvn := "#!/bin/sh\nfor last; do :; done; printf \"$JAR\" >\"${last#*=}/a-1.jar\"\n"
	if err := os.WriteFile(filepath.Join(bin, "mvn"), []byte(mvn), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	t.Setenv("XDG_CACHE_HOME", bin)
	t.Setenv("HOME", bin)
	a := maven.Artifact{Group: "g", Name: "a", Version: "1", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("good")))}
	for i, served := range []string{"evil", "good", "evil"} {
		t.Setenv("JAR", served)
		jar, err := a.Get(t.Context(), &observe.Context{Notify: func(string) {}})
		if i == 0 && !strings.Contains(fmt.Sprint(err), "SHA-256") || i > 0 && string(jar) != "good" {
			t.Errorf("step %d: %q, %v", i, jar, err)
		}
	}
}

func TestThePinIsOfTheRealJar(t *testing.T) {
	dir := filepath.Dir(filepath.Dir(testenv.NeedEnv(t, "PERFRUN_TEST_ASYNC_PROFILER")))
	jar, err := os.ReadFile(filepath.Join(dir, pinned.Group+"."+pinned.File()))
	if sum := fmt.Sprintf("%x", sha256.Sum256(jar)); err != nil || sum != pinned.SHA256 {
		t.Errorf("%s, %v", sum, err)
	}
}

func record(t *testing.T, path, variable string) {
	t.Helper()
	cmd := exec.Command(testenv.NeedEnv(t, "PERFRUN_TEST_JDK17")+"/bin/java", "-XX:StartFlightRecording=filename="+path, "-version")
	cmd.Env = []string{variable}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
