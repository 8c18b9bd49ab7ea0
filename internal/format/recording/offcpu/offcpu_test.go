package offcpu

import (
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/perfrun/perfrun/internal/result"
)

// stackOf reads frames from the root on. A native one is library!name, and ~ stands for java.util.concurrent.
func stackOf(text string) Stack {
	if text, ok := strings.CutPrefix(text, "go "); ok {
		return GoStack(strings.Fields(text))
	}
	var frames []Frame
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "~", "java.util.concurrent.")) {
		library, name, native := strings.Cut(word, "!")
		if !native {
			library, name = "", word
		}
		frames = append(frames, Frame{name, library})
	}
	return RecordedStack(frames)
}

const (
	park   = " ~locks.LockSupport.park jdk.internal.misc.Unsafe.park libjvm.so!Parker::park libc.so.6!pthread_cond_wait"
	await  = " ~locks.AbstractQueuedSynchronizer$ConditionObject.await" + park
	worker = "java.lang.Thread.run ~ThreadPoolExecutor.runWorker "
	nats   = "github.com/nats-io/nats-server/v2/server."
	books  = "org.apache.bookkeeper."
)

func TestRealWaitsAreKeptAndIdleOnesAreNot(t *testing.T) {
	list, err := NewIdleList(nil)
	if err != nil {
		t.Fatal(err)
	}
	for stack, want := range map[string]string{
		worker + "~ThreadPoolExecutor.getTask ~LinkedBlockingQueue.take" + await:                                                             "idle",
		worker + "~ThreadPoolExecutor.getTask a.OwnQueue.take" + await:                                                                       "idle",
		"a.Loop.run sun.nio.ch.SelectorImpl.lockAndDoSelect libc.so.6!epoll_wait":                                                            "idle",
		"io.netty.channel.epoll.Native.epollWait0 libnetty.so!wait0 libc.so.6!epoll_wait":                                                    "idle",
		"kafka.network.RequestChannel.receiveRequest ~ArrayBlockingQueue.poll" + await:                                                       "idle",
		books + "bookie.Journal.run a.ArrayBlockingQueue.takeAll a.Queue.internalTakeAll" + await:                                            "idle",
		"libjvm.so!thread_native_entry libjvm.so!Monitor::wait libc.so.6!pthread_cond_wait":                                                  "idle",
		"broker!main broker!loop libc.so.6!epoll_wait":                                                                                       "idle",
		"go main.main.gowrap1 main.worker runtime.chanrecv2":                                                                                 "idle",
		"go net/http.(*persistConn).writeLoop runtime.selectgo":                                                                              "idle",
		"go " + nats + "(*Server).start.func1 " + nats + "(*client).writeLoop sync.(*Cond).Wait":                                             "idle",
		"a.Server.main io.netty.channel.DefaultChannelPromise.sync io.netty.util.concurrent.DefaultPromise.await java.lang.Object.wait":      "idle",
		worker + "a.B.write io.netty.channel.DefaultChannelPromise.sync io.netty.util.concurrent.DefaultPromise.await java.lang.Object.wait": "a.B.write thread",
		"a.Server.main java.lang.Thread.join java.lang.Object.wait":                                                                          "idle",
		worker + "a.Task.run java.lang.Thread.join java.lang.Object.wait":                                                                    "a.Task.run thread",
		"go main.main.func1 main.(*pool).worker runtime.chanrecv2":                                                                           "idle",
		worker + "a.B.send ~CompletableFuture.get" + park:                                                                                    "a.B.send thread",
		worker + "a.B.send ~ArrayBlockingQueue.put" + await:                                                                                  "a.B.send thread",
		worker + "a.B.reply ~LinkedBlockingQueue.take" + await:                                                                               "a.B.reply thread",
		worker + "a.B.admit ~Semaphore.acquire ~locks.AbstractQueuedSynchronizer.acquire" + park:                                             "a.B.admit thread",
		worker + "a.B.backOff java.lang.Thread.sleep":                                                                                        "a.B.backOff sleep",
		"a.B.ask java.net.Socket$SocketInputStream.read sun.nio.ch.Net.poll libc.so.6!poll":                                                  "a.B.ask network",
		"a.B.add libjvm.so!SafepointSynchronize::block libc.so.6!syscall":                                                                    "a.B.add jvm",
		"a.B.add /lib/libjvm.so!/lib/libjvm.so libc.so.6!pthread_cond_wait":                                                                  "a.B.add lock",
		"k.RequestChannel.receiveRequest ~ArrayBlockingQueue.poll ~locks.ReentrantLock.lock" + park:                                          "k.RequestChannel.receiveRequest lock",
		"k.RequestChannel.sendRequest ~ArrayBlockingQueue.put" + await:                                                                       "k.RequestChannel.sendRequest thread",
		books + "common.util.SingleThreadExecutor.run a.Task.run a.ArrayBlockingQueue.put" + await:                                           "a.ArrayBlockingQueue.put thread",
		"broker!main broker!store libc.so.6!pthread_mutex_lock /lib/libc.so.6!/lib/libc.so.6":                                                "store lock",
		"go main.worker database/sql.(*DB).conn runtime.selectgo":                                                                            "main.worker channel",
		"go net/http.(*conn).serve shop/cart.Add runtime.chanrecv1":                                                                          "shop/cart.Add channel",
		"go net/http.(*conn).serve net/http/pprof.Profile net/http/pprof.sleep runtime.selectgo":                                             "idle",
		books + "server.Main.main " + books + "server.Main.doMain ~CompletableFuture.get" + park:                                             "idle",
		"go main.producer runtime.chansend1":                                                                                                 "main.producer channel",
		"go main.handle main.request runtime.selectgo":                                                                                       "main.request channel",
		"go shop/cart.Add go.uber.org/zap.Log sync.(*Mutex).Lock":                                                                            "go.uber.org/zap.Log lock",
		"go net/http.(*conn).serve shop/cart.Add database/sql.(*DB).conn runtime.selectgo":                                                   "shop/cart.Add channel",
		"go " + nats + "(*client).writeLoop sync.(*Mutex).Lock":                                                                              nats + "(*client).writeLoop lock",
		"go " + nats + "(*client).readLoop " + nats + "(*client).stalledWait runtime.selectgo":                                               nats + "(*client).stalledWait channel",
	} {
		s, got := stackOf(stack), "idle"
		if !list.idle(s, "worker-1") {
			got = s.Waiter() + " " + string(s.Reason)
		}
		if got != want {
			t.Errorf("%s\ngot %s, want %s", stack, got, want)
		}
	}
}

func TestAUsersRules(t *testing.T) {
	own, pooled := stackOf("a.Loop.run a.Loop.next ~locks.ReentrantLock.lock"+park), stackOf(worker+"~ThreadPoolExecutor.getTask"+await)
	for _, c := range []struct {
		rule  string
		stack Stack
		idle  bool
	}{
		{"a.Loop.next", own, true}, {"*.ne*t", own, true}, {"a.Loop.run > *Lock.lock", own, true}, {"thread:worker-*", own, true},
		{"a.Loop.run", own, false}, {"a.Loop.nex", own, false}, {"b.* > a.Loop.next", own, false}, {"entry:a.Loop.next", own, false}, {"thread:worker", own, false},
		{"other", pooled, true}, {"!thread:worker-1", pooled, false},
	} {
		if list, err := NewIdleList([]string{c.rule}); err != nil || list.idle(c.stack, "worker-1") != c.idle {
			t.Errorf("%s: %v, or idle is not %v", c.rule, err, c.idle)
		}
	}
	for _, rule := range []string{"", "!", "a >", "> a", "thread:", "entry: "} {
		if _, err := NewIdleList([]string{rule}); err == nil {
			t.Errorf("%q is accepted", rule)
		}
	}
}

func TestThreadsAreGroupedByPool(t *testing.T) {
	stack := stackOf("a.B.get" + park)
	var waits []Wait
	for _, thread := range []string{"io-3-1", "Thread-1 (broker)", "io-3-2", "Thread-20 (broker)", "io-4-1"} {
		waits = append(waits, Wait{stack, thread, 1, 1e9})
	}
	s := NewView(result.FromEvents, waits, &IdleList{}, false).Summary
	if len(s.Pools) != 2 || s.Pools[0] != (result.PoolWaits{Name: "io", Waited: 3, Method: "a.B.get"}) || s.Pools[1].Name != "broker" || s.Methods[0].Pool != "io" {
		t.Errorf("%+v", s)
	}
}

func TestOnlyABlockProfileWillDo(t *testing.T) {
	mutex := &profile.Profile{SampleType: []*profile.ValueType{{Type: "contentions"}, {Type: "delay"}}, Mapping: []*profile.Mapping{{ID: 1}}}
	mutex.Sample = []*profile.Sample{{Value: []int64{1, 1}, Location: []*profile.Location{addLocation(mutex, "sync.(*Mutex).Unlock")}}}
	for _, p := range []*profile.Profile{mutex, {SampleType: []*profile.ValueType{{Type: "samples"}, {Type: "cpu"}}}} {
		if _, err := FromBlockProfile(p, &IdleList{}); err == nil || !strings.Contains(err.Error(), "/debug/pprof/block") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzIdleRule(f *testing.F) {
	f.Add("!entry:a.* > *b", "a.B.run a.B.b"+park)
	f.Add("thread:io-*", "go main.f[a/b.T] runtime.selectgo")
	f.Fuzz(func(t *testing.T, rule, stack string) {
		list, err := NewIdleList([]string{rule})
		if err != nil || len(strings.Fields(strings.TrimPrefix(stack, "go "))) == 0 {
			return
		}
		view := NewView(result.FromEvents, []Wait{{stackOf(stack), "io-1", 1, 1e9}}, list, true)
		if s := view.Summary; s.Idle+s.Waited != 1 || view.Profile.CheckValid() != nil {
			t.Errorf("%+v", s)
		}
	})
}
