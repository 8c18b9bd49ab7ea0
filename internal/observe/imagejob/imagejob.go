// Package imagejob is what perfrun does within a component's own image, where
// there may be no shell, no jcmd and no other tool to rely on.
package imagejob

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// Request is one job. Exactly one field is set.
type Request struct {
	Inspect   *Inspect   `json:",omitempty"`
	Configure *Configure `json:",omitempty"`
	Finish    *Finish    `json:",omitempty"`
	// Size asks for the bytes of the recordings in a folder.
	Size string `json:",omitempty"`
}

// Reply answers a Request.
type Reply struct {
	Error  string  `json:",omitempty"`
	Facts  *Facts  `json:",omitempty"`
	Merged *Merged `json:",omitempty"`
	Size   int64   `json:",omitempty"`
}

// marker sets the reply apart from whatever else is in the output.
const marker = "\nperfrun-reply "

// Serve does the job that argument encodes, and prints the reply.
func Serve(ctx context.Context, argument string, out io.Writer) error {
	var request Request
	raw, err := base64.RawURLEncoding.DecodeString(argument)
	if err = errors.Join(err, json.Unmarshal(raw, &request)); err != nil {
		return fmt.Errorf("this command is for perfrun's own use: %w", err)
	}
	var reply Reply
	switch {
	case request.Inspect != nil:
		reply.Facts = request.Inspect.run()
	case request.Configure != nil:
		reply.Merged, err = request.Configure.run(ctx)
	case request.Finish != nil:
		err = request.Finish.run(ctx)
	default:
		reply.Size = recordedBytes(request.Size)
	}
	if err != nil {
		reply.Error = err.Error()
	}
	if _, err := io.WriteString(out, marker); err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(reply)
}
