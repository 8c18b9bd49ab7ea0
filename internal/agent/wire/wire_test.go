package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const (
	double Method[int, int]    = "double"
	refuse Method[string, int] = "refuse"
	block  Method[int, int]    = "block"
)

func connect(t *testing.T, server Server) *Client {
	agentIn, launcherOut := io.Pipe()
	launcherIn, agentOut := io.Pipe()
	go func() { _ = agentOut.CloseWithError(server.Serve(t.Context(), agentIn, agentOut)) }()
	t.Cleanup(func() { _ = launcherOut.Close() })
	return NewClient(launcherIn, launcherOut)
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	server := Server{}
	double.Handle(server, func(_ context.Context, n int) (int, error) { return 2 * n, nil })
	refuse.Handle(server, func(_ context.Context, why string) (int, error) { return 0, errors.New(why) })
	client := connect(t, server)
	var all sync.WaitGroup
	for n := range 500 {
		all.Go(func() {
			if got, err := double.Call(t.Context(), client, time.Minute, n); got != 2*n || err != nil {
				t.Errorf("double(%d) = %d, %v", n, got, err)
			}
		})
	}
	all.Wait()
	if _, err := refuse.Call(t.Context(), client, time.Minute, "no"); err == nil || err.Error() != "no" {
		t.Errorf("refuse: %v", err)
	}
	if _, err := block.Call(t.Context(), client, time.Minute, 0); err == nil || !strings.Contains(err.Error(), `no method "block"`) {
		t.Errorf("unknown method: %v", err)
	}
}

func TestTimeoutCancelsTheCallInTheAgent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, cancelled := Server{}, make(chan struct{})
		block.Handle(server, func(ctx context.Context, _ int) (int, error) {
			<-ctx.Done()
			close(cancelled)
			return 0, ctx.Err()
		})
		if _, err := block.Call(t.Context(), connect(t, server), time.Hour, 0); err == nil || err.Error() != "no answer to block within 1h0m0s" {
			t.Errorf("err = %v", err)
		}
		<-cancelled
	})
}

func TestStreamsThatAreNoAgent(t *testing.T) {
	for stream, want := range map[string]string{
		"":                           "the agent is gone",
		"perfrun-agent 99\n":         "same perfrun",
		"exec format error\n":        "exec format error",
		greeting + "0123456789abcde": "damaged",
	} {
		_, err := double.Call(t.Context(), NewClient(strings.NewReader(stream), io.Discard), time.Minute, 1)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", stream, err, want)
		}
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(frame{kind: kindCall, id: 7, method: "send", body: []byte("{}")}.encode())
	f.Add([]byte{3, 0, 0, 0, 0, 1, 0x1f, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, data []byte) {
		if read, err := readFrame(bytes.NewReader(data)); err == nil && !bytes.HasPrefix(data, read.encode()) {
			t.Errorf("%q was read as %+v", data, read)
		}
	})
}
