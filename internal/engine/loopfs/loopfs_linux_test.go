package loopfs

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/perfrun/perfrun/internal/engine"
	"github.com/perfrun/perfrun/internal/scenario"
	"github.com/perfrun/perfrun/internal/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// mounted makes one disk, and returns it with its folder.
func mounted(t testing.TB, label string, size scenario.Size) (*Set, string) {
	t.Helper()
	if lacks := Lacks(); lacks != "" {
		testenv.Missing(t, "loop devices: "+lacks)
	}
	store := t.TempDir()
	dir := filepath.Join(store, "data")
	set, err := New(Plan{Store: store, Label: label, Volumes: []Volume{{scenario.OwnDisk{Path: "/data", Size: size}, dir}}})
	must(t, err)
	t.Cleanup(func() { must(t, set.Close()) })
	return set, dir
}

func change(t testing.TB, set *Set, changes ...engine.DiskChange) (last engine.DiskState) {
	t.Helper()
	for _, each := range changes {
		states, err := set.Change(t.Context(), each)
		must(t, err)
		last = states[0]
	}
	return last
}

func TestGuardPassesOnlyItsOwnDeviceWithItsOwnFile(t *testing.T) {
	shutDowns := 0
	defer func(real func(int) error) { shutDown = real }(shutDown)
	shutDown = func(int) error { shutDowns++; return nil }
	set, _ := mounted(t, "test", scenario.MinDiskSize)
	otherSet, otherDir := mounted(t, "test", scenario.MinDiskSize)
	own, other := set.disks[0], otherSet.disks[0]

	elsewhere, replaced := *own, *own
	elsewhere.MountPoint, replaced.backing = otherDir, other.backing
	for name, d := range map[string]*disk{"a folder on another device": &elsewhere, "a device with another file": &replaced} {
		for _, step := range []func() error{d.cut, d.fill, d.unmount} {
			if err := step(); !errors.Is(err, errNotOurs) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	must(t, unix.Mount(otherDir, own.MountPoint, "", unix.MS_BIND, ""))
	if err := own.cut(); !errors.Is(err, errNotOurs) {
		t.Errorf("under another device's mount: %v", err)
	}
	must(t, unix.Unmount(own.MountPoint, 0))
	if shutDowns != 0 {
		t.Errorf("%d calls got past the guard", shutDowns)
	}
	if must(t, own.cut()); shutDowns != 1 {
		t.Errorf("%d calls for its own disk", shutDowns)
	}
}

func TestACutKeepsEverySyncedByteAndNoOther(t *testing.T) {
	set, dir := mounted(t, "test", scenario.MinDiskSize)
	path := filepath.Join(dir, "log")
	var want []byte
	for round := range 5 {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
		must(t, err)
		synced := bytes.Repeat([]byte{'a' + byte(round)}, 1+round*70_001)
		_, err = file.Write(synced)
		must(t, errors.Join(err, file.Sync()))
		want = append(want, synced...)
		_, err = file.Write(make([]byte, 1<<20))
		must(t, errors.Join(err, file.Close()))

		before, after := change(t, set, engine.DiskCut), change(t, set, engine.DiskRemount)
		if got, err := os.ReadFile(path); !bytes.Equal(got, want) {
			t.Fatalf("after cut %d, %d bytes and not the %d that were synced (%v)", round+1, len(got), len(want), err)
		}
		if before.Used-after.Used != 1<<20 {
			t.Errorf("from %d bytes to %d, when 1 MiB was lost", before.Used, after.Used)
		}
	}
}

func TestASyncReachesTheDeviceAsAFlush(t *testing.T) {
	set, dir := mounted(t, "test", scenario.MinDiskSize)
	flushes := func() int {
		stat, err := os.ReadFile("/sys/block/" + set.disks[0].name + "/stat")
		must(t, err)
		count, err := strconv.Atoi(strings.Fields(string(stat))[15])
		must(t, err)
		return count
	}
	file, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	before := flushes()
	for range 10 {
		_, err = file.WriteString("entry")
		must(t, errors.Join(err, file.Sync()))
	}
	if must(t, file.Close()); flushes()-before < 10 {
		t.Errorf("%d flushes for 10 syncs", flushes()-before)
	}
	t.Log(flushes()-before, set.Devices())
}

func TestAFullDiskStaysFullUntilItIsFreed(t *testing.T) {
	set, dir := mounted(t, "test", scenario.MinDiskSize)
	write := func(name string) error { return os.WriteFile(filepath.Join(dir, name), make([]byte, 1<<20), 0o644) }
	wantFull := func(when string) {
		t.Helper()
		if err := write("more"); !errors.Is(err, unix.ENOSPC) {
			t.Errorf("%s: %v", when, err)
		}
	}
	must(t, errors.Join(write("kept"), write("deleted")))
	change(t, set, engine.DiskFill, engine.DiskSync)
	wantFull("once filled")
	must(t, os.Remove(filepath.Join(dir, "deleted")))
	change(t, set, engine.DiskSync)
	wantFull("after a deletion")
	change(t, set, engine.DiskCut, engine.DiskRemount)
	wantFull("after a power cut")
	change(t, set, engine.DiskFree)
	must(t, write("more"))
	if kept, err := os.ReadFile(filepath.Join(dir, "kept")); len(kept) != 1<<20 {
		t.Errorf("%d bytes are left of what was written before the disk was full (%v)", len(kept), err)
	}
}

func TestEverySizeIsASoundFileSystem(t *testing.T) {
	check := testenv.NeedTool(t, "e2fsck")
	for _, size := range []scenario.Size{scenario.MinDiskSize, 200_000_000, 1025 << 20} {
		set, dir := mounted(t, "test", size)
		for n := range 500 {
			must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("file-with-a-long-name-", n)), make([]byte, 5000), 0o644))
		}
		change(t, set, engine.DiskSync, engine.DiskCut, engine.DiskRemount)
		must(t, set.unmount())
		if output, err := exec.Command(check, "-fn", "/dev/"+set.disks[0].name).CombinedOutput(); err != nil {
			t.Errorf("%d bytes: %v\n%s", size, err, output)
		}
	}
}

func TestSweepTakesOnlyItsLabelAndTheDeviceGoesWithIt(t *testing.T) {
	set, dir := mounted(t, "dead run", scenario.MinDiskSize)
	store, left := filepath.Dir(dir), set.disks[0]
	must(t, left.device.Close()) // as its maker's death would
	set.disks = nil
	attached := func() bool {
		backing, _ := os.ReadFile("/sys/block/" + left.name + "/loop/backing_file")
		return strings.Contains(string(backing), store)
	}
	if swept, err := Sweep(store, "another run"); swept != 0 || !errors.Is(err, errNotOurs) || !attached() {
		t.Errorf("swept %d of another run's: %v", swept, err)
	}
	if swept, err := Sweep(store, "dead run"); swept != 1 || err != nil {
		t.Errorf("swept %d: %v", swept, err)
	}
	for deadline := time.Now().Add(time.Minute); attached(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s is still attached", left.name)
		}
	}
}

func TestKernelLacks(t *testing.T) {
	for release, enough := range map[string]bool{"4.19.0-21": false, "5.4.0": false, "5.8.0": true, "5.15.49-linuxkit": true, "6.1": true, "": true} {
		if lacks := KernelLacks(release); (lacks == "") != enough {
			t.Errorf("%q lacks %q", release, lacks)
		}
	}
}

func TestAFileThatIsRewrittenInPlaceTouchesTheDisk(t *testing.T) {
	set, dir := mounted(t, "test", scenario.MinDiskSize)
	file := filepath.Join(dir, "folder", "file")
	must(t, errors.Join(os.Mkdir(filepath.Dir(file), 0o755), os.WriteFile(file, []byte("old"), 0o644)))
	if !change(t, set, engine.DiskSync, engine.DiskFill, engine.DiskFree).Untouched {
		t.Error("filling it touched it")
	}
	time.Sleep(20 * time.Millisecond) // a file's times go by the kernel's ticks
	must(t, os.WriteFile(file, []byte("new"), 0o644))
	if change(t, set, engine.DiskFill, engine.DiskFree).Untouched {
		t.Error("the write was not seen")
	}
}
