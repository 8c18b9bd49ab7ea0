package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

// Method is a call's name with the types of its request and answer.
type Method[Request, Answer any] string

// ErrNoAnswer is in the error of a call that timed out.
var ErrNoAnswer = errors.New("no answer")

// Client is the launcher's end. Calls may be concurrent.
type Client struct {
	outgoing chan frame
	closed   chan struct{}
	cause    error // set before closed is

	mu      sync.Mutex
	lastID  uint32
	waiting map[uint32]chan frame
}

// NewClient talks to the agent that reads w and writes r, until r ends.
func NewClient(r io.Reader, w io.Writer) *Client {
	c := &Client{outgoing: make(chan frame, 64), closed: make(chan struct{}), waiting: map[uint32]chan frame{}}
	go func() {
		c.cause = c.receive(bufio.NewReader(r))
		close(c.closed)
	}()
	// Writing apart from the callers keeps their deadlines good when an agent stops reading.
	go func() {
		for {
			select {
			case f := <-c.outgoing:
				_, _ = w.Write(f.encode()) // a broken stream shows in receive
			case <-c.closed:
				return
			}
		}
	}()
	return c
}

func (c *Client) receive(r *bufio.Reader) error {
	if err := readGreeting(r); err != nil {
		return err
	}
	for {
		f, err := readFrame(r)
		if err != nil {
			return err
		}
		c.mu.Lock()
		answer := c.waiting[f.id]
		delete(c.waiting, f.id)
		c.mu.Unlock()
		if answer != nil {
			answer <- f
		}
	}
}

// Call runs the method in the agent. Past the timeout, or on cancel, the agent is told to stop it.
func (m Method[Request, Answer]) Call(ctx context.Context, c *Client, timeout time.Duration, request Request) (Answer, error) {
	var answer Answer
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w to %s within %s", ErrNoAnswer, string(m), timeout.Round(time.Millisecond)))
	defer cancel()
	reply, err := c.exchange(ctx, frame{kind: kindCall, method: string(m), body: body})
	switch {
	case err != nil:
		return answer, err
	case reply.kind == kindOwnError:
		return answer, OwnError{errors.New(string(reply.body))}
	case reply.kind == kindError:
		return answer, errors.New(string(reply.body))
	}
	return answer, json.Unmarshal(reply.body, &answer)
}

func (c *Client) exchange(ctx context.Context, call frame) (frame, error) {
	reply := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	call.id = c.lastID
	c.waiting[call.id] = reply
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		delete(c.waiting, call.id)
		c.mu.Unlock()
	}()

	for outgoing := c.outgoing; ; {
		select {
		case outgoing <- call:
			outgoing = nil
		case f := <-reply:
			return f, nil
		case <-c.closed:
			if len(reply) > 0 {
				return <-reply, nil
			}
			return frame{}, fmt.Errorf("the agent is gone: %w", c.cause)
		case <-ctx.Done():
			select {
			case c.outgoing <- frame{kind: kindCancel, id: call.id}:
			default:
			}
			return frame{}, context.Cause(ctx)
		}
	}
}
