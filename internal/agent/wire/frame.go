// Package wire carries calls from the launcher to an agent over one pair of streams.
//
// The agent first writes a greeting line with its version. Each frame after
// that is a kind, a call id, the lengths of a method name and a JSON body, and
// those two.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
)

// Version changes whenever launcher and agent could misread each other.
const Version = 2

const (
	headerSize = 10
	maxBody    = 512 << 20
)

var greeting = fmt.Sprintf("perfrun-agent %d\n", Version)

type kind byte

const (
	kindCall kind = iota + 1
	kindCancel
	kindResult
	kindError
	kindOwnError
)

type frame struct {
	kind   kind
	id     uint32
	method string
	body   []byte
}

func (f frame) encode() []byte {
	data := make([]byte, 0, headerSize+len(f.method)+len(f.body))
	data = append(data, byte(f.kind), byte(len(f.method)))
	data = binary.BigEndian.AppendUint32(data, f.id)
	data = binary.BigEndian.AppendUint32(data, uint32(len(f.body)))
	return append(append(data, f.method...), f.body...)
}

func readFrame(r io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	f := frame{kind: kind(header[0]), id: binary.BigEndian.Uint32(header[2:])}
	nameSize, bodySize := int64(header[1]), int64(binary.BigEndian.Uint32(header[6:]))
	if f.kind < kindCall || f.kind > kindOwnError || bodySize > maxBody {
		return frame{}, fmt.Errorf("the agent's stream is damaged at %q", header)
	}
	// The buffer grows with what arrives, so a false length allocates nothing.
	var rest bytes.Buffer
	if _, err := io.CopyN(&rest, r, nameSize+bodySize); err != nil {
		return frame{}, fmt.Errorf("the agent's stream ends inside a frame: %w", io.ErrUnexpectedEOF)
	}
	f.method, f.body = string(rest.Bytes()[:nameSize]), rest.Bytes()[nameSize:]
	return f, nil
}

func readGreeting(r *bufio.Reader) error {
	line, err := r.ReadSlice('\n')
	if len(line) == 0 {
		return err
	}
	if got := string(line); got != greeting {
		return fmt.Errorf("the agent answered %.200q where %q was expected: the agent (--agent, or Agent in Go) must be a build of this same perfrun",
			strings.TrimSpace(got), strings.TrimSpace(greeting))
	}
	return nil
}
