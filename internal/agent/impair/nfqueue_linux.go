package impair

import (
	"cmp"
	"encoding/binary"
	"errors"
	"syscall"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// The messages and attributes of linux/netfilter/nfnetlink_queue.h.
const (
	messagePacket, messageConfig, messageVerdicts = 0, 2, 3

	packetHeader, verdictHeader, packetStamp, packetLength = 1, 2, 4, 13

	configCommand, configCopy, configLimit, configMask, configFlags = 1, 2, 3, 4, 5

	commandBind, copyPacket, keepSegments, accept = 1, 2, 4, 1
)

// queueSocket is the socket of one kernel queue. It is not go-nfqueue's, because that one is in
// the runtime's poller, which wakes a thread for every packet and so costs as much CPU as a broker.
type queueSocket struct {
	fd     int
	number uint16
	buffer [512]byte
}

// arrival is a packet that the kernel holds. Its time is zero if the kernel did not stamp it.
type arrival struct {
	id, length uint32
	at         time.Time
}

func openQueueSocket(number uint16, limit int) (*queueSocket, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.NETLINK_NETFILTER)
	if err != nil {
		return nil, err
	}
	s := &queueSocket{fd: fd, number: number}
	word := func(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }
	err = cmp.Or(
		// The kernel counts what does not fit into the socket, and the queue reads that count.
		unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_NO_ENOBUFS, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, socketBuffer),
		s.send(messageConfig,
			netlink.Attribute{Type: configCommand, Data: []byte{commandBind, 0, 0, 0}},
			// With one byte of a packet, the kernel also gives its length.
			netlink.Attribute{Type: configCopy, Data: append(word(1), copyPacket)},
			netlink.Attribute{Type: configLimit, Data: word(uint32(limit))},
			netlink.Attribute{Type: configMask, Data: word(keepSegments)},
			netlink.Attribute{Type: configFlags, Data: word(keepSegments)}),
		// The kernel has dealt with the request by now, and answers only to refuse it.
		s.read(func(arrival) {}))
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	// Above the host's limit if that is allowed, which it is not in a user namespace.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, socketBuffer)
	return s, nil
}

func (s *queueSocket) send(kind netlink.HeaderType, attributes ...netlink.Attribute) error {
	encoded, err := netlink.MarshalAttributes(attributes)
	if err != nil {
		return err
	}
	data := append(binary.BigEndian.AppendUint16([]byte{unix.AF_UNSPEC, unix.NFNETLINK_V0}, s.number), encoded...)
	header := netlink.Header{Length: uint32(unix.NLMSG_HDRLEN + len(data)), Type: unix.NFNL_SUBSYS_QUEUE<<8 | kind, Flags: netlink.Request}
	message, err := netlink.Message{Header: header, Data: data}.MarshalBinary()
	if err == nil {
		_, err = unix.Write(s.fd, message)
	}
	return err
}

// release lets all packets up to this one go on.
func (s *queueSocket) release(last uint32) error {
	return s.send(messageVerdicts, netlink.Attribute{Type: verdictHeader, Data: binary.BigEndian.AppendUint32([]byte{0, 0, 0, accept}, last)})
}

// read hands over packets that have arrived, without waiting. It stops after some, so that a flood cannot keep others from leaving.
func (s *queueSocket) read(each func(arrival)) error {
	for range mostInOneRead {
		n, err := unix.Read(s.fd, s.buffer[:])
		if errors.Is(err, unix.EAGAIN) {
			break
		} else if err != nil {
			return err
		}
		// Both kinds of message have four bytes before the rest: an error's number, or a packet's queue.
		kind, body := binary.NativeEndian.Uint16(s.buffer[4:]), s.buffer[unix.NLMSG_HDRLEN:n]
		if kind != unix.NFNL_SUBSYS_QUEUE<<8|messagePacket {
			return syscall.Errno(-int32(binary.NativeEndian.Uint32(body)))
		}
		a, err := decodeArrival(body[4:])
		if err != nil {
			return err
		}
		each(a)
	}
	return nil
}

func decodeArrival(attributes []byte) (a arrival, err error) {
	d, err := netlink.NewAttributeDecoder(attributes)
	if err != nil {
		return a, err
	}
	for d.ByteOrder = binary.BigEndian; d.Next(); {
		switch d.Type() {
		case packetHeader:
			a.id = binary.BigEndian.Uint32(d.Bytes())
		case packetLength:
			a.length = d.Uint32()
		case packetStamp:
			stamp := d.Bytes()
			a.at = time.Unix(int64(binary.BigEndian.Uint64(stamp)), 1000*int64(binary.BigEndian.Uint64(stamp[8:])))
		}
	}
	return a, d.Err()
}

// wait sleeps for d. With orPacket, it ends as soon as there is a packet to read.
func (s *queueSocket) wait(d time.Duration, orPacket bool) error {
	var watched []unix.PollFd
	if orPacket {
		watched = []unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}
	}
	if _, err := unix.Ppoll(watched, new(unix.NsecToTimespec(int64(d))), nil); !errors.Is(err, unix.EINTR) {
		return err
	}
	return nil
}

// close drops the packets that the kernel still holds.
func (s *queueSocket) close() error { return unix.Close(s.fd) }
