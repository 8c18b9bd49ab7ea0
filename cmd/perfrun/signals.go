package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// repeatWindow is how long a repeated signal counts as the first: timeout(1) and
// CI runners signal both the process and its group.
const repeatWindow = 500 * time.Millisecond

// interruptible ends at the first signal, which starts the clean-up. A later one ends the process.
func interruptible() context.Context {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, func() { time.AfterFunc(repeatWindow, stop) })
	return ctx
}

// catchBrokenPipe makes writing to a closed pipe an error and not the end of the
// process. Ctrl-C also ends the tee of "perfrun run | tee", before the clean-up has printed its messages.
func catchBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
