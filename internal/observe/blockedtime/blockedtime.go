// Package blockedtime measures, with eBPF on the scheduler's tracepoints, how long the threads of
// chosen processes were blocked and how long they then waited for a core.
//
// Its two programs are written as instructions, so that building perfrun needs no C compiler.
// They attach to raw tracepoints, which need no tracefs.
package blockedtime

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
)

// reasons names a wait by the kernel functions on its stack. The first row that fits counts.
var reasons = []struct {
	name     string
	prefixes []string
}{
	{"disk", []string{"io_schedule", "vfs_fsync", "do_fsync", "jbd2_", "ext4_", "xfs_", "btrfs_", "folio_wait", "wait_on_page", "balance_dirty_pages", "read_events"}},
	{"futex", []string{"futex_", "__futex_", "do_futex"}},
	{"poll", []string{"ep_poll", "do_epoll_", "do_sys_poll", "do_poll", "do_select", "poll_schedule", "io_cqring_wait"}},
	{"sleep", []string{"do_nanosleep", "hrtimer_nanosleep"}},
	{"network", []string{"sk_wait", "sk_stream_wait", "inet_csk_accept", "tcp_", "unix_", "__skb_wait", "sock_"}},
	{"pipe", []string{"pipe_", "anon_pipe_"}},
	{"signal", []string{"do_sigtimedwait", "sigsuspend", "do_signal_stop", "do_wait"}},
}

func reasonOf(functions []string) string {
	for _, reason := range reasons {
		for _, prefix := range reason.prefixes {
			if slices.ContainsFunc(functions, func(f string) bool { return strings.HasPrefix(f, prefix) }) {
				return reason.name
			}
		}
	}
	return "other"
}

type symbol struct {
	address uint64
	name    string
}

// symbols are the kernel's functions, in order of address.
type symbols []symbol

// readSymbols reads the format of /proc/kallsyms, whose addresses are 0 where they are kept secret.
func readSymbols(r io.Reader) (table symbols) {
	for lines := bufio.NewScanner(r); lines.Scan(); {
		hex, rest, _ := strings.Cut(lines.Text(), " ")
		kind, name, _ := strings.Cut(rest, " ")
		if address, _ := strconv.ParseUint(hex, 16, 64); address != 0 && strings.EqualFold(kind, "t") {
			table = append(table, symbol{address, name})
		}
	}
	slices.SortFunc(table, func(a, b symbol) int { return cmp.Compare(a.address, b.address) })
	return table
}

// names takes return addresses, which may lie just past their function's end.
func (s symbols) names(addresses []uint64) (names []string) {
	for _, address := range addresses {
		if i, _ := slices.BinarySearchFunc(s, address, func(s symbol, a uint64) int { return cmp.Compare(s.address, a) }); i > 0 {
			names = append(names, s[i-1].name)
		}
	}
	return names
}
