package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

var be = binary.BigEndian

// client is an outside client for NATS. It knows only what docs/clients.md says, and uses each name as it is given.
type client struct {
	js       jetstream.JetStream
	subjects map[uint32]string
	readers  map[uint32][]jetstream.ConsumeContext
	writing  sync.Mutex
}

type request struct {
	URL, Subscription string
	Topics            []struct {
		Number       uint32
		Name, Stream string
	}
}

func serveClient() {
	fmt.Println("perfrun-client 1")
	c, in := &client{subjects: map[uint32]string{}, readers: map[uint32][]jetstream.ConsumeContext{}}, bufio.NewReader(os.Stdin)
	for header := make([]byte, 9); ; {
		if _, err := io.ReadFull(in, header); err != nil {
			return
		}
		id, data := be.Uint32(header[1:]), make([]byte, be.Uint32(header[5:]))
		must(io.ReadFull(in, data))
		if header[0] == 'S' {
			c.send(id, data)
			continue
		}
		var r request
		check(json.Unmarshal(data, &r))
		c.answer(header[0], id, r)
		c.write('R', id, nil)
	}
}

func (c *client) answer(kind byte, id uint32, r request) {
	if kind == 'H' {
		c.js = must(jetstream.New(must(nats.Connect(r.URL))))
	}
	for _, topic := range r.Topics {
		if c.subjects[topic.Number] = topic.Name; kind != 'C' {
			continue
		}
		c.readers[id] = append(c.readers[id], must(must(c.js.Consumer(context.Background(), topic.Stream, r.Subscription)).Consume(func(m jetstream.Msg) {
			const noKey = ^uint32(0)
			c.write('D', id, append(be.AppendUint32(be.AppendUint32(be.AppendUint32(nil, topic.Number), noKey), uint32(len(m.Data()))), m.Data()...))
			check(m.Ack())
		})))
	}
	for i := 0; kind == 'X' && i < len(c.readers[id]); i++ {
		c.readers[id][i].Stop()
	}
}

func (c *client) send(id uint32, records []byte) {
	for len(records) > 0 {
		end := 20 + be.Uint32(records[16:])
		must(c.js.Publish(context.Background(), c.subjects[be.Uint32(records[8:])], records[20:end]))
		c.write('O', id, append(records[:8:8], 0, 0, 0, 0, 0))
		records = records[end:]
	}
}

func (c *client) write(kind byte, id uint32, data []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	must(os.Stdout.Write(append(be.AppendUint32(be.AppendUint32([]byte{kind}, id), uint32(len(data))), data...)))
}
