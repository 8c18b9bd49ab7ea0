// Stage passes messages from one topic, or from HTTP requests, to another, and can do things wrong.
//
//	stage FAULT[,FAULT]... FROM-URL FROM-TOPIC TO-URL TO-TOPIC [DEBUG-ADDRESS]
//	stage client
package main

import (
	"bytes"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
)

// protocol reads and writes bodies, and drops their keys. Read returns once it is subscribed.
type protocol struct {
	read  func(url, topic string, handle func([]byte))
	write func(url, topic string) func([]byte)
}

var protocols = map[string]protocol{"nats": {readNATS, writeNATS}, "http": {read: readHTTP}}

func main() {
	if os.Args[1] == "client" {
		serveClient()
		return
	}
	addBrokers()
	fault, from, to := os.Args[1], os.Args[2], os.Args[4]
	of := func(url string) protocol { return protocols[url[:strings.IndexByte(url, ':')]] }
	write := of(to).write(to, os.Args[5])
	if fault != "nothing" {
		for i, one := range strings.Split(fault, ",") {
			write = plant(one, 20*(i+1), write)
		}
		of(from).read(from, os.Args[3], write)
	}
	if len(os.Args) > 6 {
		listener := must(net.Listen("tcp", os.Args[6]))
		go func() { log.Fatal(http.Serve(listener, nil)) }()
	}
	log.Print("relaying")
	<-make(chan bool)
}

// plant has the fault happen at the nth message, which a run with one device sends before and after others.
func plant(fault string, nth int, write func([]byte)) func([]byte) {
	var mu sync.Mutex
	var count int
	var held []byte
	return func(body []byte) {
		mu.Lock()
		defer mu.Unlock()
		count++
		switch body = bytes.Clone(body); {
		case count == nth+1 && held != nil:
			write(body)
			body = held
		case count != nth:
		case fault == "drop":
			write([]byte("a stranger's message, which must not stand in for the lost one"))
			return
		case fault == "duplicate":
			write(body)
		case fault == "reorder":
			held = body
			return
		case fault == "damage":
			body[len(body)-1]++
		case fault == "noise":
			for _, size := range []int{0, 5, len(body), 500_000} {
				write(bytes.Repeat([]byte("x"), size))
			}
		}
		write(body)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func readNATS(url, topic string, handle func([]byte)) {
	conn := must(nats.Connect(url))
	must(conn.Subscribe(topic, func(m *nats.Msg) { handle(m.Data) }))
	check(conn.Flush())
}

func writeNATS(url, topic string) func([]byte) {
	conn := must(nats.Connect(url))
	return func(body []byte) { must(conn.Request(topic, body, 10*nats.DefaultTimeout)) }
}

// readHTTP takes the token that a request must have as its topic.
func readHTTP(url, token string, handle func([]byte)) {
	listener := must(net.Listen("tcp", strings.TrimPrefix(url, "http://")))
	go func() {
		log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			handle(must(io.ReadAll(r.Body)))
		})))
	}()
}
