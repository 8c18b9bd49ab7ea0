package loopfs

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/perfrun/perfrun/internal/engine"
)

// A helper holds a Set for a launcher that cannot itself. It reads a Plan and then
// one engine.DiskChange after another, as JSON, and writes a Reply to each.

// Reply is a helper's answer.
type Reply struct {
	Devices []Device
	States  []engine.DiskState
	Error   string
}

// Serve is a helper until its input ends.
func Serve(ctx context.Context, input io.Reader, output io.Writer) error {
	requests, replies := json.NewDecoder(input), json.NewEncoder(output)
	var plan Plan
	if err := requests.Decode(&plan); err != nil {
		return err
	}
	set, err := New(plan)
	if err != nil {
		return errors.Join(err, replies.Encode(Reply{Error: err.Error()}))
	}
	for reply := (Reply{Devices: set.Devices()}); replies.Encode(reply) == nil; {
		var change engine.DiskChange
		if requests.Decode(&change) != nil {
			break
		}
		reply = Reply{}
		if reply.States, err = set.Change(ctx, change); err != nil {
			reply.Error = err.Error()
		}
	}
	return set.Close()
}
