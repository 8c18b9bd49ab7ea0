package engine

import (
	"maps"
	"testing"

	"github.com/perfrun/perfrun/internal/result/measure"
)

const interfaces = `Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed
    lo:     900      9    0    0    0     0          0         0      900       9    0    0    0     0       0          0
  eth0:12345678901   7    0    0    0     0          0         0      456       5    0    0    0     0       0          0
`

func FuzzParseInterfaces(f *testing.F) {
	if got, err := ParseInterfaces(interfaces); err != nil || !maps.Equal(got, map[string]measure.Flow{"eth0": {Received: 12345678901, Sent: 456}}) {
		f.Errorf("%v, %v", got, err)
	}
	f.Add(interfaces)
	f.Add("")
	f.Fuzz(func(t *testing.T, text string) {
		if flows, err := ParseInterfaces(text); (err == nil) != (len(flows) > 0) {
			t.Errorf("%v, %v", flows, err)
		}
	})
}
