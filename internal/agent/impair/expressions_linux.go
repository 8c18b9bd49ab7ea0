package impair

import (
	"encoding/binary"
	"math"
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// Places in a TCP or UDP header, and TCP's flags.
const (
	sourcePort, destinationPort, tcpFlags = 0, 2, 13
	flagSYN, flagRST, flagACK             = 0x02, 0x04, 0x10
)

func bigEndian16(n uint16) []byte { return binary.BigEndian.AppendUint16(nil, n) }

func meta(key expr.MetaKey) expr.Any { return &expr.Meta{Key: key, Register: 1} }

func is(value ...byte) expr.Any { return &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value} }

func field(header expr.PayloadBase, offset, length int) expr.Any {
	return &expr.Payload{DestRegister: 1, Base: header, Offset: uint32(offset), Len: uint32(length)}
}

// compared tests a number of the host's byte order. The kernel compares bytes.
func compared(load expr.Any, op expr.CmpOp, n uint32) []expr.Any {
	return []expr.Any{
		load, &expr.Byteorder{SourceRegister: 1, DestRegister: 1, Op: expr.ByteorderHton, Len: 4, Size: 4},
		&expr.Cmp{Op: op, Register: 1, Data: binary.BigEndian.AppendUint32(nil, n)},
	}
}

func hasAddress(address netip.Addr, destination bool) []expr.Any {
	family, offset, bytes := byte(unix.NFPROTO_IPV4), 12, address.AsSlice()
	if address.Is6() {
		family, offset = unix.NFPROTO_IPV6, 8
	}
	if destination {
		offset += len(bytes)
	}
	return []expr.Any{meta(expr.MetaKeyNFPROTO), is(family), field(expr.PayloadBaseNetworkHeader, offset, len(bytes)), is(bytes...)}
}

func udpPort(offset int, port uint16) []expr.Any {
	return []expr.Any{meta(expr.MetaKeyL4PROTO), is(unix.IPPROTO_UDP), field(expr.PayloadBaseTransportHeader, offset, 2), is(bigEndian16(port)...)}
}

func hasFlags(mask, want byte) []expr.Any {
	return []expr.Any{
		meta(expr.MetaKeyL4PROTO), is(unix.IPPROTO_TCP), field(expr.PayloadBaseTransportHeader, tcpFlags, 1),
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 1, Mask: []byte{mask}, Xor: []byte{0}}, is(want),
	}
}

func isSYN() []expr.Any { return hasFlags(flagSYN|flagACK, flagSYN) }
func isRST() []expr.Any { return hasFlags(flagRST, flagRST) }

// portsIn looks both ports up at once, the source first.
func portsIn(set *nftables.Set) []expr.Any {
	return []expr.Any{field(expr.PayloadBaseTransportHeader, sourcePort, 4), &expr.Lookup{SourceRegister: 1, SetName: set.Name, SetID: set.ID}}
}

func notLoopback(interfaceType expr.MetaKey) []expr.Any {
	return []expr.Any{meta(interfaceType), &expr.Cmp{Op: expr.CmpOpNeq, Register: 1, Data: binary.NativeEndian.AppendUint16(nil, unix.ARPHRD_LOOPBACK)}}
}

func longerThan(bytes uint32) []expr.Any { return compared(meta(expr.MetaKeyLEN), expr.CmpOpGt, bytes) }

func chance(share float64) []expr.Any {
	const outcomes = 1e9
	return compared(&expr.Numgen{Register: 1, Type: unix.NFT_NG_RANDOM, Modulus: outcomes}, expr.CmpOpLt, uint32(math.Round(share*outcomes)))
}

func drop() []expr.Any   { return []expr.Any{&expr.Verdict{Kind: expr.VerdictDrop}} }
func refuse() []expr.Any { return []expr.Any{&expr.Reject{Type: unix.NFT_REJECT_TCP_RST}} }

func goTo(chain *nftables.Chain) []expr.Any {
	return []expr.Any{&expr.Verdict{Kind: expr.VerdictGoto, Chain: chain.Name}}
}
