package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// Server is the agent's end: its methods by name.
type Server map[string]func(ctx context.Context, request []byte) ([]byte, error)

// Handle adds the method to s.
func (m Method[Request, Answer]) Handle(s Server, handle func(context.Context, Request) (Answer, error)) {
	s[string(m)] = func(ctx context.Context, body []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return nil, err
		}
		answer, err := handle(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(answer)
	}
}

// Serve answers calls concurrently until r ends, and then cancels those still running.
func (s Server) Serve(ctx context.Context, r io.Reader, w io.Writer) error {
	ctx, cancelAll := context.WithCancel(ctx)
	defer cancelAll()
	if _, err := io.WriteString(w, greeting); err != nil {
		return err
	}
	writing := make(chan struct{}, 1) // a lock under which simulated time goes on
	var running sync.Map              // call id to its context.CancelFunc
	for buffered := bufio.NewReader(r); ; {
		call, err := readFrame(buffered)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if call.kind == kindCancel {
			if cancel, ok := running.Load(call.id); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		running.Store(call.id, cancel)
		go func() {
			defer running.Delete(call.id)
			defer cancel()
			reply := s.answer(ctx, call).encode()
			writing <- struct{}{}
			defer func() { <-writing }()
			_, _ = w.Write(reply) // a broken stream ends the read above
		}()
	}
}

func (s Server) answer(ctx context.Context, call frame) frame {
	var body []byte
	err := fmt.Errorf("the agent has no method %q: give --agent a build of this same perfrun", call.method)
	if handle := s[call.method]; handle != nil {
		body, err = handle(ctx, call.body)
	}
	if err == nil && len(body) > maxBody {
		err = fmt.Errorf("the answer to %s is above %d MiB", call.method, maxBody>>20)
	}
	if errors.As(err, &OwnError{}) {
		return frame{kind: kindOwnError, id: call.id, body: []byte(err.Error())}
	}
	if err != nil {
		return frame{kind: kindError, id: call.id, body: []byte(err.Error())}
	}
	return frame{kind: kindResult, id: call.id, body: body}
}

// OwnError is a failure of the agent itself and not of the broker. It keeps its type across the stream.
type OwnError struct{ Err error }

func (e OwnError) Error() string { return e.Err.Error() }
