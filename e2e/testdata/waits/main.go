// Command waits serves /debug/pprof/ at its first argument, and has many idle goroutines.
// With lock as its second, others contend for a mutex.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"sync"
	"time"
)

func main() {
	runtime.SetBlockProfileRate(1)
	for range 16 {
		go idle()
	}
	if os.Args[2] == "lock" {
		var planted sync.Mutex
		for range 5 {
			go contend(&planted)
		}
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("waits is ready")
	log.Fatal(http.Serve(listener, nil))
}

func idle() {
	for ticks := time.Tick(100 * time.Millisecond); ; {
		<-ticks
	}
}

func contend(planted *sync.Mutex) {
	for {
		planted.Lock()
		time.Sleep(30 * time.Millisecond)
		planted.Unlock()
	}
}
