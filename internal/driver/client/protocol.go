package client

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/perfrun/perfrun/internal/driver"
)

// The protocol is described in docs/clients.md. Changing it means a new version.
const (
	greeting = "perfrun-client "
	version  = "1"

	headerSize        = 9 // type, connection, length
	maxFrame          = 1 << 30
	maxBeforeGreeting = 1 << 20
)

// The types of frame.
const (
	frameHello    = 'H'
	frameProducer = 'P'
	frameConsumer = 'C'
	frameSends    = 'S'
	frameClose    = 'X'

	frameReply      = 'R'
	frameOutcomes   = 'O'
	frameDeliveries = 'D'
	frameFatal      = 'F'
)

// The outcomes, whose numbers are the protocol's and not the driver package's.
const (
	outcomeAcknowledged = iota
	outcomeFailed
	outcomeUnknown
	outcomeTooLarge
)

var (
	be        = binary.BigEndian
	errRecord = errors.New("it wrote a frame whose records are cut short or malformed")
)

// startFrame empties a buffer and gives it a header, which sealFrame completes.
func startFrame(buffer []byte, kind byte, id uint32) []byte {
	return be.AppendUint32(be.AppendUint32(append(buffer[:0], kind), id), 0)
}

func sealFrame(frame []byte) []byte {
	be.PutUint32(frame[5:], uint32(len(frame)-headerSize))
	return frame
}

// awaitGreeting passes on what comes before the greeting: a JVM prints before its program runs.
func awaitGreeting(in *bufio.Reader, log io.Writer) error {
	for skipped := 0; skipped < maxBeforeGreeting; {
		line, err := in.ReadSlice('\n')
		if spoken, ok := bytes.CutPrefix(line, []byte(greeting)); ok && err == nil {
			if spoken := strings.TrimSpace(string(spoken)); spoken != version {
				return fmt.Errorf("it speaks version %.20q of the protocol, and this perfrun speaks %s", spoken, version)
			}
			return nil
		}
		_, _ = log.Write(line)
		if skipped += len(line); err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return fmt.Errorf("it wrote 1 MiB without the line %q", greeting+version)
}

// readFrame reads one of a client's frames into buffer, which grows only as the bytes come.
func readFrame(in *bufio.Reader, buffer []byte) (kind byte, id uint32, payload []byte, err error) {
	header, err := in.Peek(headerSize)
	if err != nil {
		return 0, 0, nil, err
	}
	kind, id = header[0], be.Uint32(header[1:])
	length := int(be.Uint32(header[5:]))
	if kind != frameReply && kind != frameOutcomes && kind != frameDeliveries && kind != frameFatal || length > maxFrame {
		stray, _ := in.Peek(min(in.Buffered(), 60))
		return 0, 0, nil, fmt.Errorf("it wrote %q where a frame should be: send its logging to standard error", stray)
	}
	_, _ = in.Discard(headerSize)
	for payload = buffer[:0]; len(payload) < length && err == nil; {
		have := len(payload)
		more := min(length-have, max(have, 1<<20))
		payload = slices.Grow(payload, more)[:have+more]
		_, err = io.ReadFull(in, payload[have:])
	}
	return kind, id, payload, err
}

// cutRecord splits off a record of fixed bytes, a length, and a tail that long.
func cutRecord(data []byte, fixed int) (tail, rest []byte, err error) {
	if len(data) < fixed+4 || uint64(be.Uint32(data[fixed:])) > uint64(len(data)-fixed-4) {
		return nil, nil, errRecord
	}
	end := fixed + 4 + int(be.Uint32(data[fixed:]))
	return data[fixed+4 : end], data[end:], nil
}

func appendDeliveries(batch []driver.Delivery, data []byte) ([]driver.Delivery, error) {
	for len(data) > 0 {
		body, rest, err := cutRecord(data, 8)
		if err != nil {
			return nil, err
		}
		batch = append(batch, driver.Delivery{Topic: int(be.Uint32(data)), Key: be.Uint32(data[4:]), Body: body})
		data = rest
	}
	return batch, nil
}

func eachOutcome(data []byte, visit func(token uint64, outcome byte, reason []byte)) error {
	for len(data) > 0 {
		reason, rest, err := cutRecord(data, 9)
		if err != nil || data[8] > outcomeTooLarge {
			return errRecord
		}
		visit(be.Uint64(data), data[8], reason)
		data = rest
	}
	return nil
}
