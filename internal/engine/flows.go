package engine

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/perfrun/perfrun/internal/result/measure"
)

// NetworkMeter is an instance that can tell how many bytes have come to it and left it.
type NetworkMeter interface {
	// Flows gives them by interface or by connection. A count never falls while the instance runs.
	Flows(ctx context.Context) (map[string]measure.Flow, error)
}

// ParseInterfaces reads Linux's /proc/net/dev, without the loopback interface.
func ParseInterfaces(text string) (map[string]measure.Flow, error) {
	const sentColumn = 8
	flows := map[string]measure.Flow{}
	for line := range strings.Lines(text) {
		name, counts, _ := strings.Cut(strings.TrimSpace(line), ":")
		if columns := strings.Fields(counts); len(columns) > sentColumn && name != "lo" {
			received, notReceived := strconv.ParseInt(columns[0], 10, 64)
			sent, notSent := strconv.ParseInt(columns[sentColumn], 10, 64)
			if err := errors.Join(notReceived, notSent); err != nil {
				return nil, err
			}
			flows[name] = measure.Flow{Received: received, Sent: sent}
		}
	}
	if len(flows) == 0 {
		return nil, errors.New("it has no network interface")
	}
	return flows, nil
}
