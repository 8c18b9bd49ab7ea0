package mqtt

import (
	"net"
	"testing"

	"github.com/eclipse/paho.golang/packets"

	"github.com/perfrun/perfrun/internal/driver/drivertest"
	"github.com/perfrun/perfrun/internal/scenario"
)

// script holds a version 5 broker's answer to each type of packet.
type script map[byte][]byte

var (
	welcomed   = []byte{connack << 4, 3, 1, 0, 0} // with a session
	subscribed = []byte{suback << 4, 4, 0, 1, 0, 1}
	stray      = []byte{unsuback << 4, 4, 0, 9, 0, 0}
)

func acknowledgement(id, reason byte) []byte { return []byte{puback << 4, 4, 0, id, reason, 0} }

// scripted is for answers that a real broker does not give on demand.
func scripted(t *testing.T, answers script) scenario.Workload {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
			go func() {
				defer func() { _ = socket.Close() }()
				for p, err := packets.ReadPacket(socket); err == nil && p.Type != disconnect; p, err = packets.ReadPacket(socket) {
					_, _ = socket.Write(answers[p.Type])
				}
			}()
		}
	}()
	load := workload(listener.Addr().String(), "5", 1, 1)
	load.Topics, load.Gateways, load.Applications = 1, 1, 1
	return load
}

func TestUnexpectedAnswersToAPublishAreLogged(t *testing.T) {
	for warning, answer := range map[string][]byte{
		"":                             nil,
		"no matching subscribers":      acknowledgement(1, 0x10),
		"quota exceeded":               acknowledgement(1, 0x97),
		"not in flight":                acknowledgement(7, 0),
		"unexpected packet of type 11": stray,
		"hung up: server busy":         {disconnect << 4, 2, 0x89, 0},
	} {
		t.Run(warning, func(t *testing.T) {
			r := drivertest.Start(t, Open, scripted(t, script{connect: welcomed, subscribe: subscribed, publish: append(answer, acknowledgement(1, 0)...)}))
			r.Send(1)
			r.Outcomes()
			r.AwaitWarning(warning)
			if text := r.Warnings(); warning == "" && text != "" {
				t.Errorf("want nothing logged of a plain acknowledgement: %s", text)
			}
		})
	}
}

func TestAConsumerLogsAnUnexpectedPacket(t *testing.T) {
	forgotten := []byte{connack << 4, 3, 0, 0, 0}
	r := drivertest.Start(t, Open, scripted(t, script{connect: forgotten, subscribe: append(subscribed, stray...)}))
	r.Join(0)
	r.AwaitWarning(r.Config.Consumer(0, 0) + ": the broker sent an unexpected packet of type 11")
}

func TestSetupNamesAnUnexpectedPacket(t *testing.T) {
	drivertest.Refuses(t, Open, scripted(t, script{connect: welcomed, subscribe: stray}), "cannot subscribe", "unexpected packet of type 11")
}
