// Command stalls passes TCP connections on, and stalls as told: stalls LISTEN TARGET PPROF DIR PLANT...
// A plant is names joined by +, which happen at once. It logs each as "planted PLANT SIDE FROM TO".
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	message = 1024 // a read this long has a message in it
	length  = 200 * time.Millisecond
)

var (
	loaded   atomic.Bool
	errands  = map[string]chan func(){"publish": make(chan func()), "delivery": make(chan func())}
	guard    sync.Mutex
	sideline sync.Mutex
	heap     *node
)

type node struct{ next *node }

func main() {
	runtime.SetMutexProfileFraction(1)
	if strings.Contains(strings.Join(os.Args[5:], " "), "gc") {
		for range 6_000_000 {
			heap = &node{heap}
		}
	}
	go func() { log.Fatal(http.ListenAndServe(os.Args[3], nil)) }()
	go plantAll(os.Args[5:])
	listener := must(net.Listen("tcp", os.Args[1]))
	for {
		client, server := must(listener.Accept()), must(net.Dial("tcp", os.Args[2]))
		go pass(client, server, "publish")
		go pass(server, client, "delivery")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func pass(from, to net.Conn, side string) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n >= message {
			loaded.Store(true)
			select {
			case errand := <-errands[side]:
				errand()
			default:
			}
		}
		if _, failure := to.Write(buffer[:n]); err != nil || failure != nil {
			return
		}
	}
}

// onPath runs an errand where it holds the messages up.
func onPath(side string, errand func()) {
	done := make(chan struct{})
	errands[side] <- func() { errand(); close(done) }
	<-done
}

func plantAll(plants []string) {
	for !loaded.Load() {
		time.Sleep(10 * time.Millisecond)
	}
	for i, plant := range plants {
		var file *os.File
		if strings.Contains(plant, "disk") {
			file = dirtyFile()
		}
		time.Sleep(700 * time.Millisecond)
		side, from := []string{"publish", "delivery"}[i%2], time.Now()
		var all sync.WaitGroup
		for name := range strings.SplitSeq(plant, "+") {
			all.Go(func() { stall(name, side, file) })
		}
		all.Wait()
		fmt.Println("planted", plant, side, from.UnixMicro(), time.Now().UnixMicro())
	}
}

func stall(name, side string, file *os.File) {
	switch name {
	case "gc":
		onPath(side, runtime.GC)
	case "lock":
		hold(&guard, func() { onPath(side, func() { enter(&guard) }) })
	case "disk":
		onPath(side, func() { _ = file.Sync() })
	case "sleep":
		onPath(side, func() { time.Sleep(length) })
	case "spin":
		onPath(side, spin)
	case "throttling":
		spin()
	case "decoylock":
		hold(&sideline, func() { enter(&sideline) })
	case "decoydisk":
		_ = file.Sync()
	default:
		log.Fatal("no such plant: ", name)
	}
}

//go:noinline
func hold(lock *sync.Mutex, meanwhile func()) {
	lock.Lock()
	go meanwhile()
	time.Sleep(length)
	lock.Unlock()
}

//go:noinline
func enter(lock *sync.Mutex) {
	lock.Lock()
	defer lock.Unlock()
}

func spin() {
	for began := time.Now(); time.Since(began) < length; {
	}
}

func dirtyFile() *os.File {
	file, block := must(os.Create(os.Args[4]+"/dirty")), make([]byte, 1<<20)
	for range 160 {
		must(file.Write(block))
		time.Sleep(time.Millisecond)
	}
	return file
}
