package offcpu

import (
	"strings"

	"github.com/perfrun/perfrun/internal/result"
)

// What is not the application's, by runtime.
var (
	jdk             = []string{"java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "scala.*", "kotlin.*"}
	futures         = []string{"*Promise.await*", "*Promise.sync*", "*Promise.get", "*Future*.await*", "*Future*.sync*", "*Future*.get", "*Future*.blockingGet", "*.Uninterruptibles.*"}
	javaPlumbing    = []string{"java.util.concurrent.locks.*", "*.misc.Unsafe.*", "java.lang.Object.wait*", "java.lang.Thread.sleep*", "java.util.concurrent.ForkJoinPool.*anagedBlock"}
	systemLibraries = []string{
		"libc.so*", "libc-*", "ld-*", "libc.musl*", "libpthread*", "librt*", "libstdc++*", "libc++*", "libgcc*",
		"libsystem_*", "libjvm.*", "libjli.*", "libasyncProfiler*", "[*",
	}
	goWrappers       = []string{"*.gowrap*", "*-fm", "golang.org/x/sync/*", "golang.org/x/sys/*"}
	standardPackages = strings.Fields(`archive bufio bytes compress container context crypto database encoding expvar fmt hash
		html internal io iter log maps mime net os reflect regexp runtime slices sort strings sync syscall testing text time unique vendor`)
)

var javaSigns = []sign{
	{result.WaitLock, []string{"ObjectMonitor::enter*", "ObjectMonitor::Enter*", "*::monitorenter", "*::monitor_enter_helper"}},
	// These queue as locks do, but nobody holds them.
	{result.WaitThread, []string{"java.util.concurrent.Semaphore.*", "java.util.concurrent.CountDownLatch.*"}},
	{result.WaitLock, []string{
		"java.util.concurrent.locks.Reentrant*", "java.util.concurrent.locks.StampedLock*", "java.util.concurrent.locks.AbstractQueued*Synchronizer.acquire*",
	}},
	{result.WaitSleep, []string{"java.lang.Thread.sleep*"}},
	{result.WaitDisk, []string{
		"java.io.File*", "java.io.RandomAccessFile.*", "java.nio.Mapped*", "sun.nio.ch.*FileChannelImpl.*", "sun.nio.fs.Unix*", "fsync", "fdatasync",
	}},
	{result.WaitNetwork, []string{"java.net.*", "sun.nio.ch.*Socket*", "sun.nio.ch.*Selector*", "sun.nio.ch.Net.*", "epoll_*wait*"}},
	{result.WaitThread, []string{"*.misc.Unsafe.park", "java.util.concurrent.locks.LockSupport.park*", "java.lang.Object.wait*"}},
	{result.WaitJVM, []string{"Safepoint*", "VMThread::*", "Monitor::*", "Mutex::*", "*::*"}},
	// All that is left in a JVM without symbols: Java code that waits on a condition variable is entering a monitor.
	{result.WaitLock, []string{"pthread_cond_*wait"}},
}

var syncs = []string{"fsync", "fdatasync", "msync", "*.force0", "java.io.FileDescriptor.sync*"}

var nativeSigns = []sign{
	{result.WaitThread, []string{"*pthread_cond_*wait*", "*sem_*wait*", "*pthread_join*", "*pthread_barrier_wait*"}},
	{result.WaitLock, []string{"*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*lll_lock_wait*", "flock"}},
	{result.WaitSleep, []string{"*nanosleep*", "usleep", "sleep"}},
	{result.WaitDisk, []string{"fsync", "fdatasync", "msync", "pread*", "pwrite*", "io_getevents"}},
	{result.WaitNetwork, []string{"epoll_*wait*", "poll", "__poll", "ppoll", "select", "__select", "pselect", "accept*", "connect", "recv*", "send*"}},
}

var goSigns = []sign{
	{result.WaitThread, []string{"sync.(*Cond).Wait", "sync.(*WaitGroup).Wait"}},
	{result.WaitLock, []string{"sync.(*Mutex).*", "sync.(*RWMutex).*", "internal/sync.(*Mutex).*"}},
	{result.WaitChannel, []string{"runtime.chan*", "runtime.select*"}},
}
