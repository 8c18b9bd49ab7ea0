// Orders is a stage of a pipeline on NATS JetStream. It checks each order of one subject, and passes it on to another.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"flag"
	"log"
	"net/http"
	_ "net/http/pprof" // perfrun takes its profiles from /debug/pprof
	"runtime"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// rounds is how thoroughly an order is checked. Raise it in a second commit, and perfrun ab finds the cost.
const rounds = 1

func main() {
	url := flag.String("url", nats.DefaultURL, "the NATS server")
	in := flag.String("in", "orders.in", "the subject to read")
	out := flag.String("out", "orders.out", "the subject to write")
	debug := flag.String("debug", "127.0.0.1:6060", "where to serve profiles")
	flag.Parse()
	// With these, the profiles also show where the stage waits.
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1_000_000)

	if err := relay(context.Background(), *url, *in, *out); err != nil {
		log.Fatal(err)
	}
	log.Print("reading ", *in)
	log.Fatal(http.ListenAndServe(*debug, nil))
}

// relay returns once it is subscribed.
func relay(ctx context.Context, url, in, out string) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	stream, err := js.StreamNameBySubject(ctx, in)
	if err != nil {
		return err
	}
	consumer, err := js.CreateOrUpdateConsumer(ctx, stream, jetstream.ConsumerConfig{Durable: "orders", FilterSubject: in})
	if err != nil {
		return err
	}
	_, err = consumer.Consume(func(order jetstream.Msg) {
		// What the stage adds goes into a header, since the body must stay as it is.
		checked := &nats.Msg{Subject: out, Data: order.Data(), Header: nats.Header{"Digest": {check(order.Data())}}}
		if _, err := js.PublishMsg(ctx, checked); err != nil {
			log.Print("cannot pass an order on: ", err) // it is not acknowledged, so it comes again
			return
		}
		if err := order.Ack(); err != nil {
			log.Print("cannot acknowledge an order: ", err)
		}
	})
	return err
}

func check(order []byte) string {
	digest := sha256.Sum256(order)
	for range rounds - 1 {
		digest = sha256.Sum256(digest[:])
	}
	return hex.EncodeToString(digest[:8])
}
